import random

import pyarrow as pa
import pytest

from foldwise.ingest.description import Column
from foldwise.ingest.prose import is_prose


def combine(*parts, rows=600):
    """Texts that are made of one random choice from each part. Bars divide a part's choices."""
    chance = random.Random(0)
    return ["".join(chance.choice(part.split("|")) for part in parts) for _ in range(rows)]


NUMBERS = "|".join(map(str, range(1, 300)))
FIRST, LAST = "Owen|Anna|Will|May|Li|José|Mary Ann", "Braund|Smith|van der Berg|de la Cruz|O'Neil|Love|Wu"
REVIEWS = combine(
    "The battery |Delivery |My order |Support ", "was |seemed |is never ", "slow|fine|great", ".|!|"
)
NAMES = combine(LAST, ", ", "Mr. |Mrs. |Miss. ", FIRST, "| James| (Ida Berg)")
ADDRESSES = combine(NUMBERS, " Main| Old Mill| Park", " Street| Rd| Avenue", ", Leeds|, New York, NY 10001")

PROSE = {
    "reviews": REVIEWS,
    "capitals": [text.upper() for text in REVIEWS],
    "few_repeated": combine("Love it!|Would not buy again|It broke in a week|Works as described.|Too small for me"),
    "short": combine("Great |Poor |Decent |Awful |Solid ", "value|fit|sound|build", " overall| for money|!"),
    "notes": combine("pt |patient ", "reports |denies ", "chest pain |mild fever ", "since day ", NUMBERS),
    "tweets": combine("@ann |@bo_7 |", "so tired of |cannot wait for ", "the game ", "#win |", "http://t.co/", NUMBERS),
    "mostly_blank": [*REVIEWS[:30], *[None] * 5_000],
    "mostly_one_word": [*REVIEWS[:200], *["none"] * 400],
    "german": combine("Die Lieferung |Das Gerät ", "ist |war ", "sehr |leider ", "gut|langsam|teuer"),
    "russian": combine("Доставка |Упаковка ", "была очень |оказалась совсем ", "плохой|хорошей", ", спасибо за заказ"),
    "chinese": combine("质量|物流|味道|服务", "很好|太差了|还不错", "，下次再来|。|"),
    "japanese": combine("配送が|品質が|対応が", "とても|少し", "良かったです|悪いです|気になりました"),
}  # fmt: skip
OTHER = {
    "names": NAMES,
    "small_names": [text.lower() for text in NAMES],
    "capital_names": [text.upper() for text in NAMES],
    "plain_names": combine(FIRST, " ", LAST),
    "chinese_names": combine("王|李|张|欧阳", "伟|秀英|小明|建国|芳"),
    "japanese_names": combine("山田|佐藤|鈴木", " |", "太郎|さくら|ひろし|花子"),
    "addresses": ADDRESSES,
    "small_addresses": [text.lower() for text in ADDRESSES],
    "french_addresses": combine(NUMBERS, " rue de la Paix| avenue des Ternes", ", 75002 Paris"),
    "chinese_addresses": combine("北京市朝阳区|广东省深圳市南山区", "建国路|太平街", NUMBERS, "号"),
    "japanese_addresses": combine("東京都新宿区西新宿|大阪府大阪市北区梅田", NUMBERS, "丁目"),
    "codes": combine("STON/O2. |PC |A/5 |it is-", NUMBERS),
    "urls": combine("https://example.org/this-is/my/page?id=", NUMBERS),
    "emails": combine("i.love.it|we.are", NUMBERS, "@example.org"),
    "companies": combine("Acme|Blue Sky|Bank of Leeds|Smith and Sons", " Trading| Foods|", " Inc.| Ltd.| GmbH"),
    "products": combine("Apple |Samsung ", "Galaxy Tab |Watch Series ", NUMBERS, " Black| Pro Max"),
    "labels": combine("No internet service|Bank transfer (automatic)|Some college, no degree|Home and garden|Other"),
    "scale": combine("Strongly agree|Agree|Neither agree nor disagree|Disagree|I do not know"),
    "grades": combine("Very good|Good|Fairly good|Poor|Very poor|Not rated"),
    "shared_products": combine("Wireless |Wired |Compact ", "mouse |keyboard |speaker ", "in black|in white|set"),
    "chinese_labels": combine("家用电器|手机数码配件|食品饮料|母婴用品|不详|图书音像制品"),
    "numbers": list(range(600)),
    "gaps": pa.nulls(9, pa.string()),
}  # fmt: skip


@pytest.mark.parametrize("kind", [*PROSE, *OTHER])
def test_free_text_is_told_from_names_codes_and_labels(kind):
    values = pa.chunked_array([(PROSE | OTHER)[kind]])

    assert is_prose(values) == (kind in PROSE)
    assert is_prose(values.dictionary_encode()) == (kind in PROSE)


def test_prose_is_marked_and_keeps_its_spellings(read):
    reviews = [*REVIEWS, "Works well", "works well", "WORKS WELL"]
    result = read("review,state\n" + "".join(f"{text},{text[-1] == '!'}\n" for text in reviews))

    assert [column.is_prose for column in result.description.columns] == [True, False]
    assert result.values["review"] == reviews
    assert result.columns["review"].notes == []


def test_a_description_that_was_stored_without_the_mark_opens():
    assert not Column.model_validate({"name": "a", "type": "category", "missing": 0, "distinct": 2}).is_prose
