"""The published methods: each is one feature function and one classifier, with its source.

The morph methods follow section 5.3 of the survey "Face Morphing, a Modern Threat to Border Security",
which summarises each paper; sizes and settings that it leaves out are ours.
"""

from collections.abc import Callable
from dataclasses import dataclass

from bonaface.arrays import Floats
from bonaface.detectors.appearance.one_class import colour_texture
from bonaface.detectors.baselines import liveness_features, morph_features
from bonaface.detectors.baselines.classifiers import Classifier, network_view
from bonaface.detectors.baselines.demorphing import stored_faces
from bonaface.models.card import Task

ENSEMBLE = "ensemble"
RESIDUAL_LBP, DEMORPHER = "residual-lbp", "demorph-autoencoder"


@dataclass(frozen=True, slots=True)
class Method:
    task: Task
    features: Callable[..., Floats]
    """Of one portrait; for the differential task, of the document's and the live one."""
    classifier: Classifier
    reference: str
    difference: str
    """Where ours departs from the reference."""

    @property
    def needs_torch(self) -> bool:
        return self.classifier in ("network", "procrc", "demorpher")

    @property
    def is_one_class(self) -> bool:
        return self.classifier in ("one-class-svm", "autoencoder")


METHODS = {
    "lbp-svm": Method(
        "morph",
        morph_features.high_dimensional_lbp,
        "linear-svm",
        "Wandzik et al. 2018: high-dimensional LBP",
        "Our own 16 landmarks, 4 scales and 2 x 2 cells: 15,104 values.",
    ),
    "wlmp-svm": Method(
        "morph",
        morph_features.magnitude_patterns,
        "rbf-svm",
        "Agarwal et al. 2017: weighted local magnitude patterns",
        "The weighted sums are binned on a log scale, in 3 x 3 cells.",
    ),
    "sift-counts": Method(
        "morph",
        morph_features.keypoint_counts,
        "rbf-svm",
        "Kraetzer et al. 2017: keypoint counts",
        "SIFT, FAST and Canny counts, before and after JPEG, judged by an SVM.",
    ),
    "passport-features": Method(
        "morph",
        morph_features.passport_features,
        "linear-svm",
        "Neubert et al. 2019: frequency and spatial features at passport scale",
        "One classifier on both feature spaces, in place of four models.",
    ),
    "prnu": Method(
        "morph",
        morph_features.sensor_noise,
        "linear-svm",
        "Scherhag et al. 2019: sensor noise (PRNU) spectra",
        "The noise comes from a spatial Wiener filter, after alignment; an SVM weighs the statistics.",
    ),
    "prnu-differential": Method(
        "differential",
        morph_features.sensor_noise_difference,
        "linear-svm",
        "The survey's reference 63: noise spectra against the live capture",
        "The signed and absolute differences of the `prnu` statistics.",
    ),
    RESIDUAL_LBP: Method(
        "morph",
        morph_features.learned_residual_lbp,
        "linear-svm",
        "Venkatesh et al. 2019: denoising residuals with pyramid LBP",
        "Our own denoiser of five layers, and its residual in YCbCr.",
    ),
    "resnet50": Method(
        "morph",
        network_view,
        "network",
        "github.com/kchoover14/morph-attack-detection-resnet, 2026",
        "Faces are aligned and not augmented; the last 20 layers are read as the last stage.",
    ),
    "finetune": Method(
        "morph",
        network_view,
        "network",
        "Seibold et al. 2017 and 2020: fine-tuning, and partial morphs",
        "A timm backbone with pooled features, ResNet18 by default, for VGG19, AlexNet and GoogLeNet.",
    ),
    "procrc": Method(
        "morph",
        network_view,
        "procrc",
        "Raghavendra et al. 2017: two networks' features and ProCRC",
        "Pooled features of ResNet18 and EfficientNet-B0, not fine-tuned, for VGG19 and AlexNet.",
    ),
    DEMORPHER: Method(
        "differential",
        stored_faces,
        "demorpher",
        "Peng et al. 2019 and Ortega et al. 2020: de-morphing by a network",
        "A small autoencoder that warps and subtracts, not VGG-Face; SFace compares the restored face.",
    ),
    "colour-lbp-svm": Method(
        "liveness",
        colour_texture,
        "rbf-svm",
        "The OULU-NPU baseline: LBP in HSV and YCbCr",
        "Our own face crop.",
    ),
    "multiscale-lbp-svm": Method(
        "liveness",
        liveness_features.skin_texture,
        "rbf-svm",
        "Wang et al. 2017: multi-scale LBP, red-green deviation and block colour moments",
        "Our own scales and blocks.",
    ),
    "fourier-svm": Method(
        "liveness",
        liveness_features.fourier_spectrum,
        "rbf-svm",
        "Texture analysis by the Fourier spectrum",
        "Our own bands: 12 frequencies in 4 directions, for brightness and two colour differences.",
    ),
    "one-class-svm": Method(
        "liveness",
        colour_texture,
        "one-class-svm",
        "Unknown presentation attack detection, 2018: one-class SVM on colour LBP",
        "Our own face crop.",
    ),
    "autoencoder": Method(
        "liveness",
        colour_texture,
        "autoencoder",
        "Unknown presentation attack detection, 2018: autoencoder on colour LBP",
        "Our own face crop and layer sizes.",
    ),
}
