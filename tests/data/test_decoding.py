"""Bytes become the right text, or an error that names the line."""

import pytest

from medjax.data.files import read_dataset, streaming

SENTENCES = {
    "cp932": "今日は天気がいいので、公園まで散歩に行きました",
    "euc-jp": "今日は天気がいいので、公園まで散歩に行きました",
    "cp949": "오늘 날씨가 정말 좋아서 공원에 산책하러 갔습니다",
    "gb18030": "这家酒店的房间很干净，服务也不错",
    "cp950": "這家酒店的房間很乾淨，服務也不錯",
    "cp874": "วันนี้อากาศดีมากเราจึงไปเดินเล่นที่สวน",
    "cp1250": "Dziękuję bardzo za szybką przesyłkę i miłą obsługę",
    "cp1251": "Сегодня очень хорошая погода и мы пошли гулять",
    "koi8-r": "Сегодня очень хорошая погода и мы пошли гулять",
    "cp1252": "It’s a “nice” lamp – the café had one for £5",
    "cp1253": "Ο καιρός είναι πολύ καλός και πήγαμε βόλτα",
    "cp1254": "Bugün hava çok güzel olduğu için dışarı çıktık",
    "cp1256": "الطقس جميل جدا اليوم فذهبنا إلى الحديقة",
    "utf-16": "今日は天気がいい",
    "utf-32": "naïve 😀",
    "utf-8": '<meta charset="windows-1252"> café \x1b[0m',
}


@pytest.mark.parametrize("n_plain", [0, 20_000])
@pytest.mark.parametrize("encoding", SENTENCES)
def test_an_encoding_is_recognised_however_late_it_shows(read, encoding, n_plain):
    texts = ["plain words in English come first"] * n_plain + [SENTENCES[encoding]] * 2
    assert read("a.txt", "\n".join(["text", *texts]).encode(encoding), False).documents == texts


@pytest.mark.parametrize("text", ["café au lait", "crème brûlée", "Привет, как дела", "天気予報"])
@pytest.mark.parametrize("stray", [b"\x92", b"\xe2\x80", b"\xff"])
def test_a_stray_byte_in_utf8_is_named_by_its_line(read, text, stray):
    content = f"{text}\r\n{text}\r\n".encode() + b"it" + stray + b"s here\r\n"
    with pytest.raises(ValueError, match="a.txt, line 3: a byte here is not utf-8"):
        read("a.txt", content, False)


def test_a_stream_names_the_line_too(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "PART_CHARACTERS", 500)
    (tmp_path / "a.txt").write_bytes("one café after another\n".encode() * 99 + b"it\x92s\n")
    with pytest.raises(ValueError, match="line 100: a byte"):
        list(streaming.read_in_parts(tmp_path / "a.txt"))


def test_short_files_in_a_folder_are_judged_together(tmp_path):
    texts = ["“x”", "crème", "a\xa0b", SENTENCES["cp1252"], "très bien, déjà vu", "ascii"]
    files = [(text, "cp1252") for text in texts] + [("é", "utf-8"), (SENTENCES["cp949"], "cp949")]
    for number, (text, encoding) in enumerate(files):
        (tmp_path / f"{number}.txt").write_bytes(text.encode(encoding))
    assert read_dataset(tmp_path).documents == [text for text, _ in files]
