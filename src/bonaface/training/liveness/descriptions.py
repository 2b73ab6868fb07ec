"""Live captures and attacks in words.

The encoder places a picture near the sentences that describe it. Sentences thus stand in for the real attacks
that no one has published under free terms. Every kind of capture is described with the same people.
"""

from itertools import cycle, islice

from bonaface.arrays import Floats

_MODEL, _REVISION = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
_PEOPLE = (
    "a man",
    "a young Black woman",
    "an East Asian man",
    "an old woman",
    "a young African man",
    "an Indian woman",
    "a bearded Arab man",
    "a woman",
    "a person",
)
_PEOPLE_A_SENTENCE = 3

SENTENCES = {
    "live": (
        "a selfie of {}",
        "a blurry, low quality selfie of {} at home",
        "a photo of the real face of {}",
        "a webcam image of {}",
        "a portrait photo of {}",
        "{} looking at the camera",
        "a passport photo of {} in front of a plain wall",
        "a dark, grainy front camera photo of {}",
        "a close-up of {} with a neutral expression",
        "{} wearing glasses, on a video call",
        "a selfie of {} wearing a headscarf",
        "a selfie of {} in a hoodie",
        "a photo of {} wearing a turban or a cap",
        "a selfie of {} with heavy makeup and a beauty filter",
        "an overexposed, hazy selfie of {} in front of a window",
        "a photo of {} taken with flash, with shiny skin",
        "a selfie of {} with headphones, in an office",
        "a wide-angle selfie of {} from below, under a ceiling lamp",
        "a selfie of {} outdoors in bright sunlight",
        "a compressed video frame of {} sitting in a living room",
        "a selfie of {} in a car",
    ),
    "print": (
        "a hand holding a printed photo of {}",
        "a printed photograph of {}",
        "a photo of a photo of {}",
        "a sheet of paper with the face of {} printed on it",
        "a picture of {} on glossy paper, held up to the camera",
        "a poster of {}",
        "a faded, bent paper printout of a portrait of {}",
        "someone hiding their face behind a photograph of {}",
        "a photo of an identity card of {}",
    ),
    "screen": (
        "a photo of a phone screen showing {}",
        "a hand holding a smartphone that displays a selfie of {}",
        "a photo of a computer monitor showing {}",
        "a video of {} playing on a laptop screen",
        "a tablet displaying the face of {}",
        "a photo of a TV screen showing {}, with moire and glare",
        "a close-up of an LCD display with visible pixels, showing {}",
        "a picture of {} on a screen, filmed with reflections on the glass",
        "a screenshot of a video player showing {}",
    ),
    "cut_out": (
        "someone wearing a paper mask of the face of {}",
        "a cardboard cutout of {}",
        "a paper face mask of {} with eye holes",
        "a hand holding a cut-out paper head of {}",
        "a flat printed face of {} stuck on a mannequin",
        "a papercraft 3D head of {}",
        "a celebrity cardboard face mask of {}, worn with a wig and glasses",
        "someone in a hood wearing a printed fake face of {}",
        "a photo of the face of {}, cut out with scissors",
    ),
    "mask": (
        "someone wearing a realistic silicone mask of {}",
        "a latex mask of {}",
        "a mannequin head of {}",
        "a wax figure of {}",
        "a 3D printed resin mask of {}",
        "someone wearing a fabric mask printed with the face of {}",
    ),
}


def describe(kind: str) -> list[str]:
    """The sentences for one key of `SENTENCES`, in each of which the people take turns."""
    sentences = [sentence for sentence in SENTENCES[kind] for _ in range(_PEOPLE_A_SENTENCE)]
    return list(map(str.format, sentences, islice(cycle(_PEOPLE), len(sentences)), strict=True))


def embed_sentences() -> dict[str, Floats]:
    """Return the unit embeddings of each kind's sentences. This fetches the whole model, 1.5 GB."""
    import torch
    from transformers import AutoTokenizer, SiglipTextModel, logging

    logging.set_verbosity_error()  # It would list each weight of the image tower as unused.
    tokenizer = AutoTokenizer.from_pretrained(_MODEL, revision=_REVISION)
    model = SiglipTextModel.from_pretrained(_MODEL, revision=_REVISION)

    def embed(sentences: list[str]) -> Floats:
        # The model was trained on lower case, padded to this length.
        lower = [sentence.lower() for sentence in sentences]
        tokens = tokenizer(lower, padding="max_length", max_length=64, return_tensors="pt").input_ids
        with torch.no_grad():
            return torch.nn.functional.normalize(model(tokens).pooler_output, dim=-1).numpy()

    return {kind: embed(describe(kind)) for kind in SENTENCES}
