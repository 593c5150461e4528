from execution.models import access, deadlines, feed, imports, lists, messages, morning, ping, problems, submission  # noqa: F401
from execution.models.cursor import Cursor
from execution.models.engine import Engine, EngineEvent, Night, Pause
from execution.models.files import Arrival, FileWait
from execution.models.interventions import CatchUp, Intervention
from execution.models.run import Run
from execution.models.run_states import PROBLEMS, State, Trigger
from execution.models.sign_off import SignOff
from execution.models.step_log import StepLog
from execution.models.transfers import TransferredFile

__all__ = [
    "PROBLEMS",
    "Arrival",
    "CatchUp",
    "Cursor",
    "Engine",
    "EngineEvent",
    "FileWait",
    "Intervention",
    "Night",
    "Pause",
    "Run",
    "SignOff",
    "State",
    "StepLog",
    "TransferredFile",
    "Trigger",
]
