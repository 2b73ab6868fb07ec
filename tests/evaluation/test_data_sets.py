from collections import Counter

import pytest

from bonaface.errors import TableError, UsageError
from bonaface.evaluation.data_sets import open_data_set

# Each file, with its species ("" for a live one), subject and split.
LAYOUTS = {
    "OULU-NPU": {
        "Train_files/1_1_01_1.avi": ("", "01", "train"),
        "Dev_files/2_1_21_3.avi": ("print", "21", "dev"),
        "Test_files/6_3_36_4.avi": ("replay", "36", "test"),
    },
    "Replay-Attack": {
        "train/real/client001_session01_webcam_authenticate_adverse_1.mov": ("", "001", "train"),
        "devel/attack/hand/attack_print_client003_session01_highdef_photo_adverse.mov": (
            "print",
            "003",
            "dev",
        ),
        "test/attack/fixed/attack_mobile_client009_session01_mobile_video_adverse.mov": (
            "mobile",
            "009",
            "test",
        ),
    },
    "CASIA-FASD": {
        "train_release/1/HR_1.avi": ("", "train_1", "train"),
        "train_release/1/3.avi": ("warped", "train_1", "train"),
        "test_release/1/6.avi": ("cut", "test_1", "test"),
        "test_release/1/HR_4.avi": ("replay", "test_1", "test"),
    },
    "MSU-MFSD": {
        "scene01/real/real_client002_android_SD_scene01.mp4": ("", "002", "train"),
        "scene01/attack/attack_client001_laptop_SD_ipad_video_scene01.mov": ("ipad_video", "001", "test"),
    },
    "ROSE-Youtu": {
        "2/G_NT_5s_g_E_2_1.mp4": ("", "2", "train"),
        "12/Pq_T_HW_wg_E_12_30.mp4": ("print", "12", "train"),
        "13/Vl_T_IP_g_E_13_7.mp4": ("replay", "13", "test"),
        "23/Mc_NT_ZTE_g_E_23_9.mp4": ("mask", "23", "test"),
    },
    "NUAA": {
        "ClientRaw/0001/a.jpg": ("", "0001", "train"),
        "ImposterRaw/0002/b.jpg": ("print", "0002", "test"),
    },
    "folder": {
        "Bona Fide/ann/a.jpg": ("", "ann", ""),
        "attack/print/ann/b.jpg": ("print", "ann", ""),
        "attack/replay/c.MP4": ("replay", "", ""),
        "opencv/d.png": ("opencv", "", ""),
    },
}
OTHER_FILES = {
    "OULU-NPU": {"Train_files/1_1_01_1.txt": "eyes"},
    "MSU-MFSD": {
        "train_sub_list.txt": "02\r\n",
        "test_sub_list.txt": "01\r\n",
        "scene01/real/real_client002_android_SD_scene01.face": "",
    },
    "NUAA": {
        "client_train_raw.txt": "D:\\raw\\ClientRaw\\0001\\a.jpg\r\n",
        "imposter_test_raw.txt": "\ufeff0002\\b.jpg\r\n\r\n",
        **dict.fromkeys(("client_test_raw.txt", "imposter_train_raw.txt"), ""),
    },
    "folder": {"opencv/notes.txt": "About these photos."},
}


def grow(root, kind, more=None):
    for name, text in (dict.fromkeys(LAYOUTS[kind], "") | OTHER_FILES.get(kind, {}) | (more or {})).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


@pytest.mark.parametrize("kind", LAYOUTS)
def test_a_layout_gives_each_file_its_class_person_and_split(kind, tmp_path):
    source = open_data_set(grow(tmp_path, kind))
    assert source.kind == kind
    found = {each.cells["path"]: (each.species, each.subject, each.cells.get("split", "")) for each in source}
    assert found == LAYOUTS[kind]
    assert all(each.is_attack == bool(each.species) and each.path.is_file() for each in source)


@pytest.mark.parametrize(("protocol", "lists"), [("1", "Protocol_1/{}.txt"), ("4.6", "Protocol_4/{}_6.txt")])
def test_an_oulu_protocol_selects_its_videos(protocol, lists, tmp_path):
    lines = {"Train": "+1,1_1_01_1\r\n", "Dev": "", "Test": "-2,6_3_36_4\n"}
    grow(tmp_path, "OULU-NPU", {f"Protocols/{lists.format(split)}": text for split, text in lines.items()})
    assert [each.species for each in open_data_set(tmp_path, protocol=protocol)] == ["", "replay"]
    assert [each.path.stem for each in open_data_set(tmp_path, protocol=protocol, split="Eval")] == [
        "6_3_36_4"
    ]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(UsageError, match="holds no photos"):
        open_data_set(tmp_path)
    grow(tmp_path, "CASIA-FASD")
    with pytest.raises(UsageError, match=r"The splits are: \['test', 'train'\]"):
        open_data_set(tmp_path, split="dev")
    with pytest.raises(UsageError, match="for OULU-NPU"):
        open_data_set(tmp_path, protocol="1")
    with pytest.raises(TableError, match=r"9\.avi is not named as"):
        open_data_set(grow(tmp_path, "CASIA-FASD", {"test_release/1/9.avi": ""}))


def test_the_real_nuaa_agrees_with_its_score_file(data):
    def labels(location):
        return Counter((each.path, each.label) for each in open_data_set(location))

    assert labels(data / "nuaa") == labels(data / "nuaa" / "minifasnet_scores.csv")
