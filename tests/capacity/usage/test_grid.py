from capacity.usage.output.grid import Column, Span, grid

COLUMNS = [Column("Name", folds=True), Column("MiB", is_number=True)]


def test_wide_letters_line_up_and_fold():
    rows = [[[Span("日本語の名前")], [Span("1"), Span("1,024")]]]
    assert list(grid(COLUMNS, rows, None, colour=False))[2:] == ["日本語の名前      1", "              1,024"]
    assert list(grid(COLUMNS, rows, 13, colour=False))[2:] == ["日本語      1", "の名前  1,024"]


def test_colour_takes_no_room():
    rows = [[[Span("api")], [Span("1", "green")]]]
    assert list(grid(COLUMNS, rows, None, colour=True))[2] == "api     \x1b[32m1\x1b[0m"
