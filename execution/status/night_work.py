"""A night's runs as pieces of work: a repair is another attempt at one, and a called run belongs to its caller."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from execution.models.run_queries import RunQuerySet


@dataclass
class PieceOfWork:
    """`attempts` are the ids of its runs, the latest last. `depth` counts the callers above it."""

    turn: int
    caller: int | None
    attempts: list[int] = field(default_factory=list)
    depth: int = 0


def pieces_of_work(runs: RunQuerySet) -> list[PieceOfWork]:
    """In the order of execution."""
    by_run: dict[int, PieceOfWork] = {}
    for pk, repair_of, parent, turn in sorted(runs.values_list("pk", "repair_of", "parent", "turn")):
        by_run[pk] = by_run.get(repair_of) or PieceOfWork(turn, parent, [repair_of] if repair_of else [])
        by_run[pk].attempts.append(pk)
    called: dict[int | None, list[PieceOfWork]] = defaultdict(list)
    for piece in {piece.attempts[0]: piece for piece in by_run.values()}.values():
        called[by_run[piece.caller].attempts[0] if piece.caller in by_run else None].append(piece)

    def below(caller: int | None, depth: int) -> Iterator[PieceOfWork]:
        for piece in sorted(called.get(caller, ()), key=lambda piece: piece.turn):
            piece.depth = depth
            yield piece
            yield from below(piece.attempts[0], depth + 1)

    return list(below(None, 0))
