"""What a participant's page is told. The truth about a trial goes out only as feedback on its answer."""

from dataclasses import dataclass
from typing import Any

from bonaface.study.folder import SCALE_POINTS, Study, Trial
from bonaface.study.schedule import Step, assignment_of
from bonaface.study.sessions import Participant
from bonaface.study.wording import Training, Wording

_MIDDLE = (SCALE_POINTS + 1) // 2
_TRUTH_OF_PAIRS = {
    ("baseline", True): "Both photos show the same person.",
    ("baseline", False): "The photos show different people.",
    ("morph", True): "It is the same person: the cropped face blends two other photos of them.",
    ("morph", False): "It is not the same person: the cropped face is a morph of them and someone else.",
}
_TRUTH_OF_FACES = {"baseline": "This is a real photo.", "morph": "This is a morph of two people."}


@dataclass(frozen=True, slots=True)
class Pages:
    study: Study
    wording: Wording
    practice: bool

    def texts(self) -> dict[str, Any]:
        """What is the same for everyone. The tips are kept back until the training."""
        wording = self.wording.model_dump(exclude={"training"})
        return {
            "wording": wording | {"self_identification": self.wording.self_identification.shown},
            "trials": len(self.study.trials),
            "sides": self.study.sides,
            "practice": self.practice,
            "gives_feedback": self.practice or self.study.task == "training",
        }

    def state(self, participant: Participant) -> dict[str, Any]:
        """Where they are, with any `feedback` on their last answer and any `notice` to read first."""
        coming = next(iter(participant.coming(self.study)), None)
        state: dict[str, Any] = {
            "step": "trial" if coming else "end" if participant.finished else "questionnaire",
            "participant": participant.code,
            "position": coming and coming.position,
        }
        last = participant.last(self.study)
        if last and self._gets_feedback(participant, last):
            state["feedback"] = self._feedback(last, participant.responses[last.trial.id])
        if last and coming and last.phase != coming.phase:
            texts = self.wording.training or Training()
            training = texts.tips if self._is_trained(participant) else texts.control
            state["notice"] = training if coming.phase == "training" else texts.after
        return state

    def visible(self, participant: Participant) -> dict[int, Trial]:
        """By position: the current trial, the next, which is loaded ahead, and any that has feedback."""
        steps = participant.coming(self.study)[:2]
        if (last := participant.last(self.study)) and self._gets_feedback(participant, last):
            steps.append(last)
        return {step.position: step.trial for step in steps}

    def _is_trained(self, participant: Participant) -> bool:
        return assignment_of(self.study, participant.key).arm == "trained"

    def _gets_feedback(self, participant: Participant, step: Step) -> bool:
        in_training = step.phase == "training" and self._is_trained(participant)
        return (self.practice or in_training) and not participant.finished

    def _feedback(self, step: Step, response: int) -> dict[str, Any]:
        trial = step.trial
        verdict = "Right" if (response < _MIDDLE) == trial.same_identity else "Wrong"
        return {
            "position": step.position,
            "response": response,
            "verdict": "Undecided" if response == _MIDDLE else verdict,
            "truth": _TRUTH_OF_PAIRS[trial.image_type, trial.same_identity]
            if self.study.task == "matching"
            else _TRUTH_OF_FACES[trial.image_type],
        }
