"""The sentence, remedy and next step of each cause. `execution.policy.sentences` fills them in.

`{name}` is a detail, and `{name:how}` says how it is spelled. A `flag` prints nothing. Of `[this|that]` the first
part is taken whose details the cause has, or else none.
"""

from enum import Enum, auto
from typing import NamedTuple

from execution.access.switches import HELD
from execution.models.causes import Code


class NextStep(Enum):
    """What a page offers as a button. "The other" is the entry or run in the cause's detail `other`."""

    OPEN_ENTRY = auto()
    OPEN_OTHER_ENTRY = auto()
    OPEN_OTHER_RUN = auto()
    START_ENTRY = auto()
    START_OTHER_ENTRY = auto()
    REPAIR = auto()
    START_NIGHT = auto()
    OPEN_SWITCHES = auto()
    OPEN_SITE_SETTINGS = auto()
    OPEN_USER = auto()
    OPEN_ENGINES = auto()


class Wording(NamedTuple):
    sentence: str
    remedy: str = ""
    next_step: NextStep | None = None


GIVE_A_REASON = "start it with a reason (--override, on the command line)"
PAUSE = "[ {paused_by} had paused work[ from {paused_from:time} to {paused_until:time}| since {paused_from:time}].]"
UNTAKEN = "[No {taker} took this slot[, or {more:number} more up to {last:time}]. ]"
WHOSE = "[category {category}|entries without a category]"
ERROR = "[: {error}|.]"
DROP_THE_NEED = "or take it out of this entry's needs"
MEND_THE_RIGHT = "Give the user back that right, or pause or delete their group on the entry's page."
MEND_AND_REPAIR = "Mend the cause, and then resume the run or repair its night."
LOOK_FIRST = "See what it did. If running it again does no harm, resume it."
NOT_SUCCEEDED = (
    "[will{forecast:flag}|did] not succeed[ for {date:date}]: it [will end{forecast:flag}|ended] as {state}."
    "[ Its log says: “{remark}”]"
)
MEND_THE_OTHER = (
    "[Mend what will keep {other} from succeeding.{forecast:flag}|Mend [what blocked {blocked:flag}]{other}, and then "
)
GOES_ON = "goes on with an engine or the next night run"
BEHIND = (
    "[ {sign_off} [will be{forecast:flag}|is] waiting for a person.| {on_hold} is held."
    "| {at_file} [will be{forecast:flag}|is] waiting for a file."
    f"| {{answered}} has its answer, and {GOES_ON}.]"
)
WAITS = "[will wait{forecast:flag}|waits]"
UNTIL = "[ It is blocked if that lasts until {limit:time}.]" + BEHIND
PHRASES = {
    "on_missed": {
        "skip": "This entry makes up no missed slots.",
        "latest": "Only the latest is made up.",
        "all": "Only the latest 1,000 are made up.",
    },
    "how": {"lost": "was lost", "unknown": "has an unknown outcome"},
}

WORDINGS: dict[Code, Wording] = {
    Code.NOT_MADE_UP: Wording(
        "[The night run of {interrupted:date} was interrupted. ]" + UNTAKEN + "{on_missed:phrase}" + PAUSE,
        "If its work is still wanted, resume it or repair the night of its date.",
        NextStep.REPAIR,
    ),
    Code.TOO_LATE: Wording(
        UNTAKEN + "It had to start within [{limit:duration}|the time that its entry allows], and did not." + PAUSE,
        "Give the entry more time to start, or move what holds it up.",
        NextStep.REPAIR,
    ),
    Code.WINDOW_CLOSED: Wording(
        "It had not started when the night window closed.[ Its night run had been interrupted.{interrupted:flag}]"
        + PAUSE,
        "[If its work is wanted, repair the night after the pause.{paused_by:flag}"
        "|If its work is wanted, repair the night.{interrupted:flag}"
        "|Widen the night window, give the night run more workers, move entries out of it, or let these overrun.]",
        NextStep.REPAIR,
    ),
    Code.NO_WORKER: Wording(
        "No worker was free to start it in time.[ The previous run of {other} was still waiting for one.]" + PAUSE,
        "Give the engine more workers, or move long entries to an engine of their own.",
        NextStep.OPEN_ENGINES,
    ),
    Code.OVERLAP: Wording(
        "The previous run had not ended[, and another was queued already{queued:flag}].",
        "Give it more time between its slots, or let one slot queue.",
        NextStep.OPEN_ENTRY,
    ),
    Code.SAVED_LATE: Wording(
        "The schedule was saved after the night run of that date had begun.",
        "If its work is wanted for that date, start it.",
        NextStep.START_ENTRY,
    ),
    Code.UNREADABLE_SCHEDULE: Wording(
        "Its schedule cannot be read, and fires no more until that is mended.[ {fault}]",
        "Correct it, and save the entry.",
        NextStep.OPEN_ENTRY,
    ),
    Code.PRUNED: Wording(
        "This entry's log has been pruned up to {through:date}, so this slot may have run already. "
        "To run it all the same: schedcal start {code} --date {date}",
        next_step=NextStep.START_ENTRY,
    ),
    Code.REPLACED_BY_START: Wording("A start by {by} took its place."),
    Code.EDITED: Wording("{by} {verb} the entry before this run began.", next_step=NextStep.OPEN_ENTRY),
    Code.DELETED: Wording("The entry has been deleted."),
    Code.DISABLED: Wording("The entry is disabled.", "If it is meant to run, enable it.", NextStep.OPEN_ENTRY),
    Code.GROUP_PAUSED: Wording(
        "Its user group is paused.", "If it is meant to run, resume the group.", NextStep.OPEN_ENTRY
    ),
    Code.GROUP_REMOVED: Wording("Its user group or its steps have been removed."),
    Code.ORDER_STOPPED: Wording(
        "[{step}: |]The order has stopped, because its report was changed. {why}",
        "Its user can change it under My orders. Or else change or pause its user group.",
        NextStep.OPEN_ENTRY,
    ),
    Code.COMPANY_REMOVED: Wording(
        "The entry is no longer run [for {company}|without a company].",
        next_step=NextStep.OPEN_ENTRY,
    ),
    Code.NOT_VALID: Wording(
        "The entry is only valid [from {first:date}[ to {last:date}]|to {last:date}|on other dates].",
        "Change the dates between which it is valid.",
        NextStep.OPEN_ENTRY,
    ),
    Code.NO_STEP_ENABLED: Wording(
        "All of its steps are disabled, so it has nothing to do.", "Enable one of its steps.", NextStep.OPEN_ENTRY
    ),
    Code.UNREADABLE_DEFINITION: Wording(
        "Its definition cannot be read[: {fault}|.]", "Save the entry again.", NextStep.OPEN_ENTRY
    ),
    Code.INTEGRATIONS_OFF: Wording(
        "[{step} failed: ]This is an integration, and integrations are switched off.",
        "Switch integrations on.",
        NextStep.OPEN_SWITCHES,
    ),
    Code.USER_INACTIVE: Wording("The user {user} is no longer active.", MEND_THE_RIGHT, NextStep.OPEN_USER),
    Code.NOT_OFFERED: Wording(
        "This report is no longer offered to any role of {user}.", MEND_THE_RIGHT, NextStep.OPEN_USER
    ),
    Code.USER_LACKS_COMPANY: Wording("{company} is no longer a company of {user}.", MEND_THE_RIGHT, NextStep.OPEN_USER),
    Code.USER_HAS_NO_COMPANY: Wording(
        "{user} had none of the companies that this report is for. An administrator sets them.",
        MEND_THE_RIGHT,
        NextStep.OPEN_USER,
    ),
    Code.DONE_ALREADY: Wording(
        f"{{other}} has succeeded for {{date:date}} already. To run it again, {GIVE_A_REASON}.",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.DONE_IN_PERIOD: Wording(
        f"It may succeed once per {{period}}, and {{other}} did so for {{date:date}}. "
        f"To run it again, {GIVE_A_REASON}.",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.MAY_BE_DONE: Wording(
        "The run of {other} for {date:date} {how:phrase}, and may have done this work. "
        f"See what it did. Then resume that run, or {GIVE_A_REASON}.",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.PARTLY_DONE: Wording(
        "The run of {other} for {date:date} ended as {state} after [its step {step}|{called}|a part of it] "
        "had succeeded, which a new start would repeat. "
        f"Resume that run or repair its night. To begin afresh, {GIVE_A_REASON}.",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.CALLS_DONE: Wording(
        f"It calls {{other}}, whose night slot of {{date:date}} has had its run. To run that again, {GIVE_A_REASON}.",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.PERIOD_UNRECORDED: Wording(
        "This database was restored or copied, and does not know whether it ran in this {period}. "
        f"If it did not, {GIVE_A_REASON}.",
        next_step=NextStep.START_ENTRY,
    ),
    Code.LEADING_FAILED: Wording(
        "The leading entry {other} " + NOT_SUCCEEDED,
        MEND_THE_OTHER + "repair the night.]",
        NextStep.REPAIR,
    ),
    Code.LEADING_NOT_TAKEN: Wording(
        "The leading entry {other} has not run. Start a night run for " + WHOSE + " first.",
        next_step=NextStep.START_NIGHT,
    ),
    Code.NEED_FAILED: Wording(
        "It needs {other}, which " + NOT_SUCCEEDED,
        MEND_THE_OTHER + "resume this run or repair its night.]",
        NextStep.REPAIR,
    ),
    Code.NEED_LACKING: Wording(
        "It needs {needed} for {span}, which [will not have{forecast:flag}|has not] succeeded for "
        "{lacking:slots}[ and {more:number} more].",
        "[Mend what will keep it from succeeding.{forecast:flag}"
        "|Mend the cause, and then resume this run or repair its night. That runs these dates first, in order.]",
        NextStep.REPAIR,
    ),
    Code.NEED_NO_SLOT: Wording(
        "It needs {other} for {span}, which had no slot[ for {company}]"
        "[ from {first:date} to {last:date}| on {last:date}| before this one].",
        f"Start {{other}} for such a date and resume this run, {DROP_THE_NEED}.",
        NextStep.START_OTHER_ENTRY,
    ),
    Code.NEED_DELETED: Wording(
        "It needs {code}, which does not exist.", f"Restore {{code}}, {DROP_THE_NEED}.", NextStep.OPEN_ENTRY
    ),
    Code.NEED_DISABLED: Wording(
        "It needs {other}, which [was{enabled:flag}|is] disabled.",
        "[{other} is enabled now{enabled:flag}, and a repair offers to run it[ for {date:date}] first."
        f"|Enable {{other}}, {DROP_THE_NEED}.]",
        NextStep.OPEN_OTHER_ENTRY,
    ),
    Code.NEED_NOT_DUE: Wording(
        "It needs {other}[, for which no file arrived on {date:date}{file:flag}"
        "|, which has no run for {date:date}[ and {company}], and none is due].",
        "[When a file has arrived, resume this run or repair its night.{file:flag}"
        f"|Start {{other}} for that date or give it a schedule, {DROP_THE_NEED}.]",
        NextStep.START_OTHER_ENTRY,
    ),
    Code.NEED_NOT_FOR_COMPANY: Wording(
        "It needs {other}, which is not run for {company}.",
        f"Give {{other}} that company, {DROP_THE_NEED}.",
        NextStep.OPEN_OTHER_ENTRY,
    ),
    Code.NEED_NOT_TAKEN: Wording(
        "It needs {other}, which no night run has taken for {date:date}. Start that night run first.",
        next_step=NextStep.START_NIGHT,
    ),
    Code.NEED_COMES_LATER: Wording(
        "It needs {other}, which cannot come before it: that stands later in the sequence[, at {sequence}].",
        "Give {other} a lower number, or this entry a higher one.",
        NextStep.OPEN_OTHER_ENTRY,
    ),
    Code.NEED_NOT_LEADING: Wording(
        "It needs {other}, which cannot come before it: that waits for every leading entry.",
        "Mark {other} as leading too.",
        NextStep.OPEN_OTHER_ENTRY,
    ),
    Code.WAIT_LIMIT: Wording(
        "Its wait limit of {limit:duration} [will run out while it waits{forecast:flag}|ran out while it waited] "
        "for [the leading entry {leading}"
        "|a file to arrive for {other}{file:flag}|{other} to succeed for {date:date}"
        "|{other} to give up the lock {lock}|the lock {lock}"
        "|the previous run of {other} to end|another run].",
        "[When the file has arrived, resume this run or repair its night.{file:flag}"
        "|Give it a longer wait limit, or schedule it nearer to what it waits for."
        "[ If midnight lies between the two, set a night window.{date:flag}]]",
        NextStep.OPEN_ENTRY,
    ),
    Code.WAITS_FOR_NEED: Wording(
        "It needs {other} to succeed for {date:date}, and " + WAITS + " for that."
        "[ No file has arrived for it yet.{file:flag}]" + UNTIL
    ),
    Code.WAITS_FOR_LEADING: Wording(
        "It waits for the leading entry {leading}[, which no night run has taken for {untaken:date}]." + UNTIL
    ),
    Code.WAITS_FOR_LANE: Wording("It waits for the previous run of {other} to end." + BEHIND),
    Code.WAITS_FOR_LOCK: Wording(
        "It waits for the lock {lock}[, whose {places:number} places are taken, one by {other}|, which {other} holds]."
        + BEHIND
    ),
    Code.WAITS_FOR_WINDOW: Wording("It was missed in the night window, and waits for the next[, at {until:time}]."),
    Code.WAITS_FOR_CALLED: Wording("It waits for {other}, which it called."),
    Code.WAITS_FOR_PERSON: Wording("It " + WAITS + " for a user with the role {role} to approve or reject “{step}”."),
    Code.ANSWERED: Wording("Its step “{step}” was {verb} by {by}. It " + GOES_ON + "."),
    Code.WAITS_FOR_FILE: Wording("It " + WAITS + " for {file}, until {until:time}.[ {remark}]"),
    Code.WAIT_IS_OVER: Wording("Its wait for {file} is over. It " + GOES_ON + "."),
    Code.WAITS_FOR_RETRY: Wording(
        "[It waits until {until:time} for retry {retry} of {retries}"
        "|Retry {retry} of {retries} follows after {delay:duration}|A retry follows]. {step} failed" + ERROR
    ),
    Code.WAITS_FOR_TIME: Wording("It is not to start before {until:time}."),
    Code.WAITS_FOR_TURN: Wording(
        "It waits for [the leading entries{leading:flag}|the runs of {earlier:date}"
        "|its turn[ at sequence {sequence}], behind the lower numbers]: {other}[ and {more:number} more]."
    ),
    Code.WAITS_FOR_WORKER: Wording(
        "It waits for a free worker: {busy} of {workers} are busy."
        "[ An engine keeps one free of night work and reports.{one_is_kept:flag}]",
        next_step=NextStep.OPEN_ENGINES,
    ),
    Code.ABOUT_TO_START: Wording("Its turn has come, and a worker is about to take it."),
    Code.NOT_READY: Wording("It waits to be set ready."),
    Code.SHUT_DOWN: Wording("Its engine shut down between two steps. The next one goes on with it."),
    Code.PAUSED: Wording(
        "[Category {category}|All work] is paused[ until {until:time}], by {by}[: {reason:sentence}|.]",
        "Lift the pause on the page Switches, or with: schedcal resume[ --category {category}]",
        NextStep.OPEN_SWITCHES,
    ),
    Code.COPY_UNDECLARED: Wording(HELD, next_step=NextStep.OPEN_SWITCHES),
    Code.NO_ENGINE: Wording(
        "No engine is running for " + WHOSE + ".",
        "Start one with: schedcal engine[ --category {category}][. Or run its night now: schedcal {command}]",
        NextStep.OPEN_ENGINES,
    ),
    Code.NO_NIGHT_RUN: Wording(
        "No night run has been serving " + WHOSE + ".",
        "Have cron call schedcal nightrun[ --category {category}], or set a night window and let the engines start it.",
        NextStep.OPEN_SITE_SETTINGS,
    ),
    Code.NIGHT_INTERRUPTED: Wording(
        "Its night run was interrupted."
        "[ A repair would also start what it left waiting for other companies.{for_others:flag}]"
        "[ Resuming would also start what it left waiting of entries that you may not start.{beyond_rights:flag}]",
        "[Ask someone who is not limited to their companies to carry on with the night first.{for_others:flag}"
        "|Ask someone who may start night runs to carry on with the night first.{beyond_rights:flag}"
        "|Start it again, with: schedcal {command}|Start it again.]",
        NextStep.START_NIGHT,
    ),
    Code.NIGHT_PARKED: Wording(
        "Its night run has stopped to wait for a person. An engine or the next night run goes on with it."
    ),
    Code.STEP_FAILED: Wording(
        "[{step}|A step] failed[ after {attempts} attempts]" + ERROR, MEND_AND_REPAIR, NextStep.OPEN_ENTRY
    ),
    Code.CALL_FAILED: Wording(
        "{step} failed: {other} ended as {state}.[ {error}][\nThen the failure step {then}]",
        "Mend {other}, and then resume this run or repair its night.",
        NextStep.OPEN_OTHER_RUN,
    ),
    Code.REJECTED: Wording(
        "[{step}|A step] was rejected by {by}[: {comment}|.]",
        "Mend what was wrong, and then resume the run. That asks again.",
        NextStep.REPAIR,
    ),
    Code.UNKNOWN_OUTCOME: Wording(
        "[{step}|A step] may or may not have taken effect, and is not safe to repeat" + ERROR,
        LOOK_FIRST,
        NextStep.REPAIR,
    ),
    Code.DIED: Wording("{what} Nobody knows how far its step had come.", LOOK_FIRST, NextStep.REPAIR),
    Code.DIED_AND_REPEATED: Wording("{what} It is safe to repeat, and will be."),
    Code.RESTORED: Wording(
        "This database was restored or copied. Its original may have run this since, and the log cannot tell.",
        LOOK_FIRST,
        NextStep.REPAIR,
    ),
    Code.STOPPED: Wording("Stopped by {by}."),
    Code.CANCELLED: Wording("Cancelled by {by}."),
    Code.NO_FILE: Wording(
        "[{step} failed: ][{file} had not come by {until:time}|It cannot look for {file}|No file came].[ {remark}]",
        "[When the file is there{until:flag}|When that is mended], resume the run or repair its night.",
        NextStep.REPAIR,
    ),
    Code.CANNOT_WATCH: Wording(
        "Files that arrive as {file} cannot be taken. {remark}",
        "Mend that. The files are then taken, and this problem closes, by themselves.",
        NextStep.OPEN_ENTRY,
    ),
    Code.SAME_FILE: Wording(
        "{file} has come again with the same content, and is not taken twice."
        "[ Its run {number} ended as {state}. To do its work, resume that: {other}.| It had run {number}: {other}.]",
        next_step=NextStep.OPEN_OTHER_RUN,
    ),
    Code.FILE_CHANGED: Wording(
        "[{step} was not run: ]{file} no longer holds what had arrived. Its new content gets a run of its own.",
        "If the earlier content is still wanted, put it there under another name. Then close this problem.",
    ),
    Code.SKIPPED_BY_HAND: Wording("Skipped by {by}[: {reason:sentence}|.]"),
    Code.NEED_SKIPPED: Wording(
        "It [waits for the leading entry{leading:flag}|needs] {other}, which is skipped[ for {date:date}]. "
        "So it is skipped too."
    ),
    Code.DONE_BY_HAND: Wording("Marked as done by {by}[: {reason:sentence}|.]"),
    Code.HELD: Wording("Held by {by} until [{until:time}|it is released][: {reason:sentence}|.]"),
    Code.BEHIND_HOLD: Wording("An earlier run of {other} is held, and stands for this slot."),
    Code.WAITS_FOR_CATCH_UP: Wording("It waits for its turn in a catch-up, which goes date by date."),
    Code.NOTHING_LEFT: Wording("Every step that the entry has now was done already."),
    Code.EDITED_DURING_REPAIR: Wording(
        "The entry was edited while this repair waited.[ {doubt}]", "Repair it again, and confirm it.", NextStep.REPAIR
    ),
    Code.REPAIRED: Wording("{other} has been repaired already.", next_step=NextStep.OPEN_OTHER_RUN),
    Code.NOTHING_TO_RESUME: Wording(
        "There is nothing to resume[: it had no file{no_file:flag}|: its state is {state}]."
    ),
    Code.GOES_WITH_CALLER: Wording(
        "It was called by {other}. Resume that, and this goes with it.", next_step=NextStep.OPEN_OTHER_RUN
    ),
    Code.UNDER_WAY: Wording("Another run of {other} for {date:date} is under way."),
    Code.DONE_SINCE: Wording("{other} has succeeded for {date:date} since."),
    Code.DROPPED_BY_ENTRY: Wording(
        "This slot of {date:date} was missed, and its entry does not make it up. Only a repair of that date runs it."
    ),
    Code.STOPPED_ON_PURPOSE: Wording("It was stopped on purpose[, by {by}]. Resume it from its own page."),
    Code.OTHER_CATEGORY: Wording("It is not of category {category}."),
    Code.UNCONFIRMED: Wording(
        "[It may have run since the backup or copy was made.{restored:flag}"
        "|It needs {needed}, whose log no longer tells whether it ran for {unrecorded:slots}. It would be run first."
        "|[It called {other}, which|It] was lost, and is not marked safe to repeat. "
        "Nobody knows how far {lost_in} had come."
        "|[It called {other}. ]{unknown} may or may not have taken effect, and is not safe to repeat."
        "|[It called {other}, which has been edited. ]{edit}|Running it again might do its work twice.]"
    ),
    Code.NEED_CAN_BE_RUN: Wording(
        "It needs {other}, which has no run for {date:date}. If you confirm it, {other} is run for that date first."
    ),
    Code.NEED_LEFT_OUT: Wording("It needs {other}, which this repair leaves out."),
    Code.LEADING_LEFT_OUT: Wording("It waits for the leading entry {other}, which this repair leaves out."),
}

# In place of the sentence, for the clerk whom the cause names.
TO_ITS_USER = {
    Code.USER_INACTIVE: "Your account was not active.",
    Code.NOT_OFFERED: "This report is no longer offered to any of your roles.",
    Code.USER_LACKS_COMPANY: "{company} is no longer one of your companies.",
    Code.USER_HAS_NO_COMPANY: "You have none of the companies that this report is for. An administrator sets them.",
    Code.GROUP_PAUSED: "The order was paused.",
    Code.GROUP_REMOVED: "The order was removed.",
    Code.COMPANY_REMOVED: "The report is no longer made [for {company}|without a company].",
}
