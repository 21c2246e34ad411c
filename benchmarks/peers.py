"""The scripts that werwatch replaces: `python peers.py PEER REF HYP` reads two Kaldi files and prints the errors."""

import sys
from pathlib import Path


def with_jiwer(refs: list[str], hyps: list[str]) -> int:
    import jiwer

    result = jiwer.process_words(refs, hyps)
    return result.substitutions + result.deletions + result.insertions


def with_werx(refs: list[str], hyps: list[str]) -> int:
    import werx

    return sum(result.ld for result in werx.analysis(refs, hyps))


def with_whisper_and_jiwer(refs: list[str], hyps: list[str]) -> int:
    from whisper_normalizer.english import EnglishTextNormalizer

    normalise = EnglishTextNormalizer()
    return with_jiwer(list(map(normalise, refs)), list(map(normalise, hyps)))


def with_opencc_and_jiwer(refs: list[str], hyps: list[str]) -> int:
    import jiwer
    import opencc

    simplify = opencc.OpenCC("t2s").convert
    result = jiwer.process_characters(list(map(simplify, refs)), list(map(simplify, hyps)))
    return result.substitutions + result.deletions + result.insertions


PEERS = {
    "jiwer": with_jiwer,
    "werx": with_werx,
    "Whisper's normaliser + jiwer": with_whisper_and_jiwer,
    "OpenCC + jiwer": with_opencc_and_jiwer,
}


def read(path: str) -> dict[str, str]:
    with Path(path).open(encoding="utf-8") as file:
        return {key: text for key, _, text in (line.rstrip("\n").partition(" ") for line in file)}


if __name__ == "__main__":
    references, outputs = read(sys.argv[2]), read(sys.argv[3])
    print(PEERS[sys.argv[1]](list(references.values()), [outputs[key] for key in references]))
