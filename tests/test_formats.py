"""Every format, and every way of saving it, gives the same transcripts or a message that names the cause."""

import gzip
import io
import json
import random
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from werwatch.pipeline import InputError, ReadOptions, limits, score_files
from werwatch.pipeline.dates import parse_date
from werwatch.pipeline.errors import LimitError
from werwatch.pipeline.references import read_references

TEXTS = {"007": "turn on the lamp", "008": "NA", "009": "打开 窗帘"}
ROWS = list(TEXTS.items())


def table(separator, header=("id", "text"), rows=ROWS):
    return "".join(separator.join(row) + "\n" for row in [*([header] if header else []), *rows])


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def xlsx(**sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def texts_of(path, **options):
    references = read_references(path, ReadOptions(**options))
    return dict(zip(references.ids.to_pylist(), references.texts.to_pylist(), strict=True))


FILES = {
    "kaldi.txt": table(" ", None),
    "text": table("\t", None),
    "kaldi-header.txt": table(" "),
    "spaces.tsv": table(" ", None),
    "bare.tsv": table("\t", None),
    "extra-column.tsv": table("\t", None, [(*row, '["lamp"]') for row in ROWS]),
    "bare.csv": table(",", None),
    "csv-by-content.txt": table(","),
    "a.tsv": table("\t"),
    "A.CSV": table(","),
    "semicolons.csv": "sep=;\n" + table(";"),
    "title.csv": "Results,\nmade on Monday,\n,\n" + table(",") + ",\nTotal,\n\n",
    "stray-spaces.csv": table(" , ", (" Utterance ID", "TRANSCRIPT ")),
    "chinese.csv": table(",", ("编号", "标注文本")),
    "reordered.csv": table(",", ("text", "id"), [row[::-1] for row in ROWS]),
    "quoted.csv": table(",", ('"id"', '"text"'), [(f'"{key}"', f'"{text}"') for key, text in ROWS]),
    "joined.csv": table(",", rows=ROWS[:1]) + table(",", rows=ROWS[1:]),
    "speechbrain.csv": table(
        ",", ("ID", "duration", "wav", "spk_id", "wrd"), [(k, "1.5", "a.wav", "s", t) for k, t in ROWS]
    ),
    "speechbrain.json": json.dumps({key: {"wav": "a.wav", "words": text} for key, text in ROWS}, indent=1),
    "object.json": json.dumps(TEXTS),
    "list.json": json.dumps([{"id": key, "text": text} for key, text in ROWS], indent=2),
    "wrapped.json": json.dumps({"model": "m", "results": [{"key": key, "txt": text} for key, text in ROWS]}),
    "a.jsonl": json_lines(*({"id": key, "text": text, "snr": 1.5} for key, text in ROWS)),
    "ragged.jsonl": json_lines(*({"id": key, "text": text, key: [1]} for key, text in ROWS)),
    "nemo.json": json_lines(*({"audio_filepath": key, "text": text, "pred_text": "x"} for key, text in ROWS)),
    "cuts.jsonl": json_lines(*({"id": "cut", "supervisions": [{"id": key, "text": text}]} for key, text in ROWS)),
    "a.trn": "".join(f"{text} ({key})\n" for key, text in ROWS),
    "trn-by-content.ref": ";; a comment\n" + "".join(f"{text} ({key})\n" for key, text in ROWS),
    "a.stm": "007 1 al 2.0 3.0 <o,f0> the lamp\n007 1 al 0.5 2.0 turn on\n008 1 al 0 1 NA\n009 1 bo 0 1 打开 窗帘\n",
    "a.ctm": "".join(f"{k} A {9 - n}.0 0.5 {w} 0.9\n" for k, t in ROWS for n, w in enumerate(t.split()[::-1])),
    "segments.csv": "id,start,text\n007,10.0,the lamp\n008,0,NA\n007,9.0,turn on\n009,0,打开 窗帘\n",
    "recogs.txt": "".join(f"{key}:\tref={text.split()}\n{key}:\thyp=['x']\n" for key, text in ROWS),
    "a.xlsx": xlsx(Notes=[["read me"]], Data=[["Week 3"], [], [None, "ID", "Text"], *([None, *row] for row in ROWS)]),
    "a.parquet": parquet(id=list(TEXTS), text=list(TEXTS.values()), audio=[b"\xff"] * 3),
}
SAVED = {
    "clean": lambda text: text.encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_however_it_is_saved(write, name):
    content = FILES[name]
    if isinstance(content, bytes):
        assert texts_of(write(name, content)) == texts_of(write(f"{name}.gz", gzip.compress(content))) == TEXTS
        return
    for way, save in SAVED.items():
        assert texts_of(write(name + ".gz" * (way == "gzip"), save(content))) == TEXTS, way
    assert texts_of(write(name, content, "gb18030"), encoding="gb18030") == TEXTS


@pytest.mark.parametrize("name", FILES)
def test_damaged_files_never_end_in_a_traceback(write, name):
    draw, content = random.Random(name), FILES[name]
    clean = content if isinstance(content, bytes) else content.encode()
    refused = 0
    for attempt in range(120):
        data = bytearray(gzip.compress(clean) if attempt % 10 == 0 else clean)
        for _ in range(draw.randint(1, 4)):
            start = draw.randrange(len(data) + 1)
            junk = draw.choice([b"", draw.randbytes(1), *(bytes([mark]) for mark in b'\n\t,;"{}[]:() 0'), b"null"])
            data[start : start + draw.choice([0, 1, 5, 10_000])] = junk
        path = write(name, bytes(data))
        try:
            score_files(path, path)
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("separator", ["\t", ","])
def test_quotes_in_speech_stay_text(write, separator):
    rows = [("u1", '"go home'), ("u2", "null"), ("u3", 'he said"'), ("u4", '"Stop" she said')]
    assert texts_of(write("a.txt", table(separator, rows=rows))) == dict(rows)


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_program_s_quoting_is_undone(write, separator):
    rows = [("u1", '"he said ""go"", twice"'), ("u2", '"two\nlines"')]
    assert texts_of(write("a.txt", table(separator, rows=rows))) == {"u1": 'he said "go", twice', "u2": "two\nlines"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "u1 a\n\nu2 b\nu1 c\n", r'a.txt:4: id "u1" is also on line 1'),
        ("a.csv", "title\nid,text\nu1,a\nu1,b\n", r'a.csv:4: id "u1" is also on line 3'),
        ("a.csv", "id,start,text\nu1,0,a\nu1,0,a\n", r"a.csv:3: .* is also on line 2"),
        ("a.jsonl", '{"id":"u1","text":"a"}\n{"id":"u1","text":"b"}\n', r'a.jsonl:2: id "u1"'),
        ("a.json", '{"u1": "a",\n"u1": "b"}', r'a.json:2: "u1" is given twice'),
        ("a.jsonl", '{"id":"u1","text":"a"}\n{"id":"u2",\n', r"a.jsonl:2: this is not valid JSON"),
        ("a.csv", "id,text,transcript\nu1,a,b\n", r'a.csv:1: the columns "text" and "transcript" could each'),
        ("a.csv", "id,said\nu1,a\n", r"a.csv:1: none of .*--column text=NAME"),
        ("a.csv", "take,said\nu1,a\nu2,b\n", r"a.csv:1: no name in .* is a known column"),
        ("a.csv", "id,text\nu1,well, yes\n", r"a.csv:2: 3 cells where 2 are expected"),
        ("a.csv", "id,text\n,a\n", r"a.csv:2: the id is empty"),
        ("a.tsv", "u1\tanna\tturn it on\nu2\tanna\tturn it off\n", r"more than one column could be the text"),
        ("a.txt", "My test set\nu1 a\nu2 b\nu3 c\n", r'a.txt:1: "My" is unlike the other'),
        ("a.txt", "63 crates came\n1990 was good\n", r'"63" could be an id or the first word'),
        ("a.txt", "u1 a\nu2 打开\n".encode("gb18030"), r"a.txt:2: these bytes are not utf-8 text; set `encoding`"),
        ("a.txt", "u1 a\n".encode("utf-16-le"), r"a.txt:1: a NUL byte .*`encoding`"),
        ("a.txt", "1 ticket please\n2 adults\n4 nights\n", r'"1" could be an id'),
        ("a.tsv", "u1\tturn on\tthe light\nu2\tplay some music\n", r"differ in their number of cells"),
        ("a.txt", "u1,we should all go home now, Tom\n", r"more than one column could be the text"),
        ("a.jsonl", '{"id":"u1","text":["a b","a c"]}\n', r"where one text is expected"),
        ("a.srt", "1\n0:01 to 0:02 --> x\nhello\n", r"a.srt:2: these are not a cue's times"),
        ("a.txt", "", r"no utterances"),
        ("a.csv", "id,text\n", r"no utterances"),
        ("a.txt.gz", gzip.compress(b"u1 a\n" * 99)[:-9], r"cut short"),
        ("a.xlsx", xlsx(A=[["id", "text"], ["u1", "a"]], B=[["id", "text"], ["u1", "b"]]), r"the sheets .* could each"),
    ],
)
def test_what_is_refused_and_why(write, name, content, message):
    with pytest.raises(InputError, match=message):
        texts_of(write(name, content))


def test_columns_can_be_mapped_by_name_or_number(write):
    assert texts_of(write("a.csv", "take,said\nu1,a\n"), columns={"id": "Take", "text": "said"}) == {"u1": "a"}
    assert texts_of(write("a.tsv", "u1\tanna\tturn it on\n"), columns={"text": "3"}) == {"u1": "turn it on"}


def test_a_missing_output_is_deletions_and_an_unknown_one_is_reported(write):
    ref = write("ref.tsv", "u1\tturn on the lamp\nu2\tclose the door\n")
    result = score_files(ref, write("hyp.txt", "u1 turn on the lamp\nu9 hello\n"))
    assert (result.errors, result.ref_tokens, result.missing, result.coverage, result.unknown_ids) == (
        3,
        7,
        1,
        0.5,
        ["u9"],
    )
    assert score_files(ref, write("hyp.tsv", "u1 turn on the lamp\nu2 close a door\n")).errors == 1
    with pytest.raises(InputError, match=r'none of its ids \(such as "x1"\)'):
        score_files(ref, write("other.txt", "x1 turn on the lamp\n"))


def test_outputs_that_could_be_misread(write):
    ref = write("ref.txt", "u1 turn on\nu2 打开\n")
    with pytest.raises(InputError, match='"text" and "output" could each'):
        score_files(ref, write("a.csv", "id,text,output\nu1,turn on,burn\n"))
    assert score_files(write("a.csv", "id,text,output\nu1,turn on,burn on\n")).errors == 1
    result = score_files(
        ref, write("a.jsonl", json_lines({"id": "u1", "hyp": {"text": "turn on"}}, {"id": "u2", "error": "timeout"}))
    )
    assert (result.errors, result.missing) == (2, 1)
    with pytest.raises(InputError, match="this is UTF-8, not gb18030"):
        score_files(ref, ref, hyp_options=ReadOptions(encoding="gb18030"))


def test_tables_without_ids_keep_their_rows_in_place(write):
    dialogue = score_files(
        write("a.tsv", 'ref\thyp\n"Come here\tcome here\nnow\tcow\nplease."\tplease\naverage\tbeverage\n')
    )
    assert (dialogue.utterances, dialogue.errors) == (4, 2)
    blanks = score_files(
        write("a.csv", "text\nalpha\n\ngamma\ndelta\n"), write("b.csv", 'text\nalpha\nnoise\ngamma\n""\n')
    )
    assert (blanks.substitutions, blanks.deletions, blanks.insertions) == (0, 1, 1)
    with pytest.raises(InputError, match='in another order by "take"'):
        score_files(write("a.csv", "take,text\na,yes\nb,no\n"), write("b.csv", "take,text\nb,no\na,yes\n"))


@pytest.mark.parametrize("text", ["3rd floor please\n2nd street\n", "u2 We handle video, audio, text, and images.\n"])
def test_speech_is_taken_for_neither_an_id_nor_a_header(write, text):
    assert list(texts_of(write("a.txt", text)).values()) == text.removeprefix("u2 ").splitlines()


def test_a_silent_channel_is_missing(write):
    result = score_files(write("a.stm", "r A al 0 1 yes\nr B bo 0 1 no\n"), write("a.ctm", "r A 0.1 0.2 yes\n"))
    assert (result.errors, result.missing) == (1, 1)


def test_a_stray_cell_far_away_is_refused_before_the_sheet_is_loaded(write):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["ZZ140000"] = "text", "x"
    workbook.save(path := write("a.xlsx", b""))
    with pytest.raises(LimitError, match="cells"):
        texts_of(path)


def test_segments_of_a_recording_join_in_time_order(write):
    ref = write(
        "ref.jsonl",
        json_lines(
            {"id": "rec1", "start": 4.0, "text": "close the door"},
            {"id": "rec1", "start": 0.0, "text": "turn on the lamp"},
        ),
    )
    result = score_files(ref, write("hyp.txt", "rec1 turn on the lamp close a door\n"))
    assert (result.errors, result.ref_tokens) == (1, 7)


def test_supervisions_are_joined_when_the_other_side_has_recordings(write):
    parts = [
        {"id": f"r1-{n}", "recording_id": "r1", "start": -n, "text": text} for n, text in enumerate(["off", "turn it"])
    ]
    segmented, whole = write("a.jsonl", json_lines(*parts)), write("b.txt", "r1 turn it off\n")
    assert score_files(segmented, whole).error_rate == score_files(whole, segmented).error_rate == 0


def test_an_stm_can_leave_a_stretch_unscored(write):
    ref = write("a.stm", "r 1 al 0 1 yes\nr 1 gap 1 5 IGNORE_TIME_SEGMENT_IN_SCORING\nr 1 al 5 6 no\n")
    result = score_files(ref, write("a.ctm", "r 1 0.1 0.2 yes\nr 1 2.0 0.2 music\nr 1 5.1 0.2 go\n"))
    assert (result.errors, result.ref_tokens) == (1, 2)


def test_ids_match_apart_from_folder_and_extension_unless_that_is_ambiguous(write):
    result = score_files(write("a.txt", "U1 yes\nu2 no\n"), write("b.txt", "/data/u1.wav yes\nu2.flac no\n"))
    assert (result.errors, result.missing) == (0, 0)
    assert (
        score_files(write("a.txt", "x/1.wav yes\ny/1.wav no\n"), write("b.txt", "x/1.wav yes\nz/1.wav no\n")).missing
        == 1
    )


def test_plain_files_pair_by_line(write):
    result = score_files(write("a.txt", "turn it on\nstop\n2 more\n\n"), write("b.txt", "burn it on\n\ntwo more\n"))
    assert (result.errors, result.ref_tokens, result.utterances) == (2, 6, 3)
    assert "plain lines" in result.notes[0]
    assert score_files(write("a.txt", "2019年好\n3个人\n"), write("b.txt", "二零一九年好\n三个人\n")).error_rate == 0


@pytest.mark.parametrize(
    ("hyp", "message"),
    [
        ("alpha yes\n", "has 1 lines but .* has 2"),
        ("beta no\nalpha yes\n", "as ids would be"),
        ("u1 a\nu2 b\n", "has ids but"),
    ],
)
def test_plain_files_that_cannot_be_paired(write, hyp, message):
    with pytest.raises(InputError, match=message):
        score_files(write("a.txt", "alpha yes\nbeta no\n"), write("b.txt", hyp))


def test_the_format_can_be_named(write):
    ref, hyp = write("a.txt", "alpha yes\nbeta no\n"), write("b.txt", "beta no\nalpha yes\n")
    result = score_files(ref, hyp, ref_options=ReadOptions(format="kaldi"))
    assert (result.errors, result.ref_tokens) == (0, 2)


def test_one_file_with_both_sides(write):
    assert score_files(write("a.csv", "reference,hypothesis\nturn it on,turn on\n")).deletions == 1
    assert (
        score_files(write("a.json", json_lines({"audio_filepath": "a.wav", "text": "a b", "pred_text": "a"}))).deletions
        == 1
    )
    for one_side in ("a.tsv", "kaldi.txt"):
        with pytest.raises(InputError, match="only one side"):
            score_files(write(one_side, FILES[one_side]))


RECORDINGS = {
    "a.txt": "Turn on\nthe lamp.\n",
    "b.json": json.dumps({"text": " Turn on the lamp.", "segments": [{"id": 0, "text": "x"}], "language": "en"}),
    "c.json": json.dumps(
        {"segments": [{"start": 2, "text": "the lamp."}, {"start": 0, "text": "Turn on"}], "language": "en"}
    ),
    "d.srt": "1\n00:00:12,000 --> 00:00:13,000\n<i>the lamp.</i>\n\n2\n00:00:01,000 --> 00:00:02,000\nTurn\non\n",
    "e.vtt": "WEBVTT\n\nNOTE by a tool\n\ncue\n00:01.000 --> 00:02.000 align:start\n<v Al>Turn on the lamp.\n",
    "g.txt": "[00:00.000 --> 00:02.000]  Turn on\n[00:02.000 --> 00:03.000]  the lamp.\n",
    "h.tsv": "start\tend\ttext\n0\t900\tTurn on\n900\t1500\tthe lamp.\n",
    "i.srt": "1\n00:00:01 --> 00:00:02\n\nTurn on\n2\n00:00:03 --> 00:00:04\nthe lamp.\n",
    "f.nlp": "token|speaker|ts|endTs|punctuation\nTurn|1|||\non|1|||\nthe|1|||\nlamp|1|||.\n",
}


def test_a_folder_with_a_file_for_each_recording(write, tmp_path):
    for name, content in RECORDINGS.items():
        write(f"calls/{name}", content)
    assert texts_of(tmp_path / "calls") == dict.fromkeys("abcdefghi", "Turn on the lamp.")
    assert score_files(tmp_path / "calls/f.nlp", tmp_path / "calls/b.json").error_rate == 0


@pytest.mark.parametrize("name", RECORDINGS)
def test_damaged_recordings_never_end_in_a_traceback(write, name):
    draw, clean, read = random.Random(name), RECORDINGS[name], 0
    for _ in range(100):
        start = draw.randrange(len(clean))
        path = write(
            f"calls/{name}", clean[:start] + draw.choice('\n|:"{[9') + clean[start + draw.choice([0, 3, 999]) :]
        )
        for target in (path, path.parent):
            try:
                read += len(texts_of(target))
            except InputError as error:
                assert name in str(error)
    assert read


LAYOUTS = {
    "kaldi": (
        {
            "text": "u1 yes\n",
            "utt2spk": "u1 al\n",
            "spk2gender": "al f\n",
            "utt2dur": "u1 1.5\n",
            "wav.scp": "u1 a.wav\n",
        },
        ".",
        {"id": "u1", "text": "yes", "speaker": "al", "gender": "f", "duration": "1.5", "audio": "a.wav"},
    ),
    "librispeech": (
        {
            "test-clean/61/709/61-709.trans.txt": "61-709-0000 YES\n",
            "SPEAKERS.TXT": ";ID |SEX\n61 | M | test-clean | 8\n",
        },
        "test-clean",
        {"id": "61-709-0000", "text": "YES", "speaker": "61", "gender": "M", "subset": "test-clean"},
    ),
    "aishell": (
        {
            "data_aishell/transcript/aishell_transcript_v0.8.txt": "BAC009S0002W0122 不\nBAC009S0764W0121 好 的\n",
            "data_aishell/wav/test/S0764/BAC009S0764W0121.wav": "",
            "resource_aishell/speaker.info": "0764 F\n",
        },
        "data_aishell",
        {"id": "BAC009S0764W0121", "text": "好 的", "speaker": "S0764", "gender": "F"},
    ),
    "common voice": (
        {"test.tsv": 'client_id\tpath\tsentence_id\tsentence\tage\nc9\tcv_1.mp3\tab\t"Yes," he said.\tteens\n'},
        ".",
        {"id": "cv_1.mp3", "text": '"Yes," he said.', "speaker": "c9", "sentence_id": "ab", "age": "teens"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_corpus_layouts_bring_their_metadata(write, tmp_path, layout):
    files, folder, row = LAYOUTS[layout]
    for name, content in files.items():
        write(name, content)
    assert read_references(tmp_path / folder).table.to_pylist() == [row]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"u1 a\n" * 1_000_000, "4,000,000 bytes"),
        ("a.txt.gz", gzip.compress(bytes(50_000_000)), "once decompressed"),
        ("a.txt", b"u1 " + b"a " * 1_100_000, 'utterance "u1" is past the limit'),
        ("a.json", b"[" * 100_000, "nested past the limit"),
        ("a.jsonl", b'{"id":"u1","text":"a"}\n{"id":"u2","text":' + b"[" * 100_000 + b"}\n", "nested past the limit"),
        ("a.csv", b"id,text" + b",x" * 2000, "1,000 columns"),
    ],
    ids=range(6),
)
def test_limits(write, monkeypatch, name, content, message):
    monkeypatch.setattr(limits, "FILE_BYTES", 4_000_000)
    with pytest.raises(LimitError, match=message):
        texts_of(write(name, content))


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2026-03-14",
            "20260314",
            "2026/3/14",
            "2026.03.14",
            "2026_03_14",
            "2026年3月14日",
            "14.03.2026",
            "3/14/2026",
        ),
        *("14 Mar 2026", "14-MAR-2026", "March 14th, 2026", " 2026-03-14T02:00:00Z "),
    ],
)
def test_dates(written):
    assert parse_date(written) == date(2026, 3, 14)


@pytest.mark.parametrize(
    ("written", "message"), [("03/04/2026", "day first or month first"), ("2026-02-30", "not a date")]
)
def test_dates_that_are_refused(written, message):
    with pytest.raises(InputError, match=message):
        parse_date(written)
