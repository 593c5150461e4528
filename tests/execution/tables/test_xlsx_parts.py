import io
import re
import zipfile

import pytest
import xlsxwriter

ROWS = [("id", "name"), *((n, f"Söhne & {n % 400}") for n in range(1200))]


def workbook(change=lambda sheet: sheet, **settings):
    """It is longer than the blocks in which it is parsed."""
    with xlsxwriter.Workbook(written := io.BytesIO(), settings) as book:
        sheet = book.add_worksheet()
        for line, (number, name) in enumerate(ROWS):
            sheet.write_row(line, 0, (number, name))
            if line % 7 == 1:
                sheet.write_rich_string(line, 1, name[:2], book.add_format({"bold": True}), name[2:])
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name.endswith("sheet1.xml") else old.read(name))
    return changed.getvalue()


@pytest.mark.parametrize("has_inline_texts", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda sheet: re.sub(r' r="\w+"', "", sheet),
        lambda sheet: re.sub("<(/?)(?=[a-z])", r"<\1x:", sheet).replace("xmlns=", "xmlns:x="),
        lambda sheet: sheet.replace("<c ", "\n  <c ").replace("</is>", '<rPh sb="0" eb="1"><t>zo</t></rPh></is>'),
    ],
)
def test_a_sheet_is_read_however_its_writer_spells_it(read, change, has_inline_texts):
    assert read(workbook(change, constant_memory=has_inline_texts)) == ROWS


@pytest.mark.parametrize(
    "change",
    [
        lambda sheet: sheet[: sheet.index('<row r="500"')],
        lambda sheet: sheet.replace('<row r="500"', '<row r="5"'),
        lambda sheet: sheet.replace("<worksheet", '<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'),
    ],
)
def test_a_sheet_that_is_cut_off_or_out_of_order_or_declares_entities_is_refused(refusal, change):
    assert "it is damaged" in refusal(workbook(change))


@pytest.mark.parametrize("has_inline_texts", [False, True])
def test_a_text_that_looks_like_an_escape_stays_as_it_is(read, has_inline_texts):
    texts = ["note", "_x000D_", "_x000d_", "box005F_1", "a\x0bb"]
    with xlsxwriter.Workbook(written := io.BytesIO(), {"constant_memory": has_inline_texts}) as book:
        book.add_worksheet().write_column(0, 0, texts)
    assert read(written.getvalue()) == [(text,) for text in texts]


def test_an_escape_may_be_in_lower_case_as_libreoffice_writes_it(read):
    content = workbook(lambda sheet: sheet.replace("<t>Söhne &amp; 1</t>", "<t>a_x000b_b</t>"), constant_memory=True)
    assert read(content)[2] == (1, "a\x0bb")
