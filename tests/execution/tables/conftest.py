import io
from pathlib import Path

import openpyxl
import pytest

from execution.tables import ReadOptions, TableError, read_table


@pytest.fixture
def save(tmp_path):
    """Saves text or bytes as they are, and a list of rows or a workbook as XLSX."""

    def save(content):
        if isinstance(content, Path):
            return content
        if isinstance(content, list):
            rows, content = content, openpyxl.Workbook()
            for row in rows:
                content.active.append(row)
        if isinstance(content, openpyxl.Workbook):
            content.save(buffer := io.BytesIO())
            content = buffer.getvalue()
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """The header and then the rows of a file with that content."""

    def read(content, **settings):
        with read_table(save(content), ReadOptions(**settings)) as table:
            return [tuple(table.names), *table]

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **settings):
        with pytest.raises(TableError) as caught:
            read(content, **settings)
        assert str(caught.value).endswith(".")
        return str(caught.value)

    return refusal


@pytest.fixture
def outside_data():
    folder = Path(__file__).resolve().parents[4] / "shared" / "data"
    if not (folder / "eurofxref.csv").exists():
        pytest.skip("The European Central Bank's files are not in ../shared/data.")
    return folder
