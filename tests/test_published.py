"""Published figures for real recognisers' outputs."""

import pytest

from werwatch.pipeline import score_files


@pytest.mark.parametrize(
    ("ref", "hyp", "profile", "published"),
    [
        ("aishell1/ref.txt", "attention_rescoring.txt", "verbatim", (104765, 4614, 118, 101)),
        ("aishell1/ref.txt", "ctc_greedy_search.txt", "verbatim", (104765, 4889, 131, 120)),
        ("aishell1/ref.txt", "ctc_prefix_beam_search.txt", "verbatim", (104765, 4890, 131, 121)),
        ("librispeech-biasing/ref.tsv", "b1.tsv", "verbatim", (52576, 1501, 225, 195)),
        ("librispeech-biasing/ref.tsv", "b2.tsv", "verbatim", (52576, 1084, 187, 196)),
        ("librispeech-biasing/ref.tsv", "s3.tsv", "verbatim", (52576, 1126, 198, 156)),
        ("librispeech-biasing/ref.tsv", "s5.tsv", "verbatim", (52576, 751, 160, 131)),
        ("sclite/csrnab.ref", "csrnab.hyp", "sclite", (1406, 131, 12, 26)),
    ],
)
def test_counts(corpora, ref, hyp, profile, published):
    result = score_files(corpora / ref, (corpora / ref).with_name(hyp), profile=profile)
    assert (result.ref_tokens, result.substitutions, result.deletions, result.insertions) == published


@pytest.mark.parametrize(("profile", "tolerance"), [("whisper", 0.02), ("default", 0.15)])
@pytest.mark.parametrize(
    ("system", "published"),
    {
        "whisper-tiny": 7.47,
        "whisper-base": 5.01,
        "whisper-small": 3.32,
        "whisper-large-v3": 1.82,
        "whisper-large-v3-v20240930": 1.93,
        "parakeet-tdt-0.6b-v2": 1.69,
        "parakeet-tdt-0.6b-v3": 2.15,
    }.items(),
)
def test_raw_outputs(corpora, system, published, profile, tolerance):
    folder = corpora / "librispeech-raw"
    result = score_files(folder / "ref.tsv", folder / f"{system}.json.gz", profile=profile)
    assert 100 * result.error_rate == pytest.approx(published, abs=tolerance)


def test_icefall(corpora):
    result = score_files(corpora / "formats/icefall-recogs.txt.gz", profile="verbatim")
    assert (result.errors, result.ref_tokens) == (6236, 104765)


def test_stm_against_ctm_has_sclite_s_words(corpora):
    result = score_files(corpora / "sclite/lvc_ref.stm", corpora / "sclite/lvc_hyp.ctm", profile="sclite")
    # sclite cuts the output at the reference's segment times, which can only add errors.
    assert result.ref_tokens == 1779
    assert 900 < result.errors <= 540 + 226 + 171


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("formats/kaldi-datadir", "formats/lhotse/supervisions.jsonl.gz"),
        ("formats/meeteval/ref.stm", "formats/meeteval/ref.seglst.json"),
        ("formats/librispeech-trans", "librispeech-raw/ref.tsv"),
        ("earnings21/ref/4387332.nlp.gz", "earnings21/ref"),
    ],
)
def test_the_same_transcripts_in_two_formats(corpora, one, other):
    result = score_files(corpora / one, corpora / other)
    assert result.ref_tokens > 30
    assert (result.errors, result.missing) == (0, 0)


@pytest.mark.parametrize(("ref", "speakers"), [("aishell1/ref.txt", 20), ("librispeech-raw/ref.tsv", 40)])
def test_speakers_are_known_from_the_ids(corpora, ref, speakers):
    assert len(score_files(corpora / ref, corpora / ref).references.table["speaker"].unique()) == speakers
