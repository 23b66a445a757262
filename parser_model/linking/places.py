"""Ways to name one place: a country's names, its people and its ISO and Olympic codes, and a US state's code."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import pycountry

from funql.columns.text import split_words

_COUNTRIES = """
united_states usa us u_s america american united_states_of_america
united_kingdom uk gbr great_britain britain british
england eng english; scotland sco scottish scots; wales wal welsh; ireland irl irish
france fra french; germany ger deu frg german; east_germany gdr; italy ita italian; spain esp spanish spaniard
portugal por prt portuguese; netherlands ned nld holland dutch; belgium bel belgian; switzerland sui che swiss
austria aut austrian; sweden swe swedish swede; norway nor norwegian; denmark den dnk danish dane
finland fin finnish finn; iceland isl icelandic; poland pol polish; czech_republic cze czech czechia
czechoslovakia tch czech; slovakia svk slovak; hungary hun hungarian; romania rou rom romanian
bulgaria bul bgr bulgarian; greece gre grc greek; turkey tur turkish; russia rus russian
soviet_union urs ussr soviet; ukraine ukr ukrainian; belarus blr belarusian; estonia est estonian
latvia lat lva latvian; lithuania ltu lithuanian; croatia cro hrv croatian; serbia srb serbian
slovenia slo svn slovenian; yugoslavia yug yugoslav yugoslavian; cyprus cyp cypriot; malta mlt maltese
canada can canadian; mexico mex mexican; cuba cub cuban; jamaica jam jamaican; puerto_rico pur puerto_rican
brazil bra brazilian; argentina arg argentine argentinian; chile chi chl chilean; colombia col colombian
peru per peruvian; venezuela ven venezuelan; uruguay uru ury uruguayan; ecuador ecu ecuadorian
paraguay par pry paraguayan; china chn chinese; japan jpn japanese; south_korea kor korea korean south_korean
north_korea prk north_korean; taiwan tpe twn taiwanese chinese_taipei; hong_kong hkg; india ind indian
pakistan pak pakistani; thailand tha thai; vietnam vie vnm vietnamese; philippines phi phl filipino
indonesia ina idn indonesian; malaysia mas mys malaysian; singapore sin sgp singaporean; iran iri irn iranian
iraq irq iraqi; israel isr israeli; saudi_arabia ksa sau saudi; united_arab_emirates uae emirati
kazakhstan kaz kazakh; uzbekistan uzb uzbek; australia aus australian; new_zealand nzl nz new_zealander
south_africa rsa zaf south_african; egypt egy egyptian; morocco mar moroccan; algeria alg dza algerian
tunisia tun tunisian; nigeria ngr nga nigerian; kenya ken kenyan; ethiopia eth ethiopian; ghana gha ghanaian
"""

_STATES = """
alabama al; alaska ak; arizona az; arkansas ar; california ca; colorado co; connecticut ct; delaware de; florida fl
georgia ga; hawaii hi; idaho id; illinois il; indiana in; iowa ia; kansas ks; kentucky ky; louisiana la; maine me
maryland md; massachusetts ma; michigan mi; minnesota mn; mississippi ms; missouri mo; montana mt; nebraska ne
nevada nv; new_hampshire nh; new_jersey nj; new_mexico nm; new_york ny; north_carolina nc; north_dakota nd; ohio oh
oklahoma ok; oregon or; pennsylvania pa; rhode_island ri; south_carolina sc; south_dakota sd; tennessee tn; texas tx
utah ut; vermont vt; virginia va; washington wa; west_virginia wv; wisconsin wi; wyoming wy
"""

_MAX_CODE_LENGTH = 3
_UNAMBIGUOUS_CODES = frozenset({"uk", "us", "u s", "usa", "uae", "nz"})


def _parse_names(text: str) -> Iterator[list[str]]:
    for line in filter(str.strip, text.replace(";", "\n").splitlines()):
        yield [name.replace("_", " ") for name in line.split()]


def _iter_countries() -> Iterator[list[str]]:
    known = {names[0]: names for names in _parse_names(_COUNTRIES)}
    by_name = {name: country for country, names in known.items() for name in names if len(name) > _MAX_CODE_LENGTH}
    for country in pycountry.countries:
        name = " ".join(split_words(getattr(country, "common_name", None) or country.name))
        usual = by_name.get(name) or {"RU": "russia", "TR": "turkey"}.get(country.alpha_2, name)
        yield [*known.pop(usual, ()), name, country.alpha_2.lower(), country.alpha_3.lower()]
    yield from known.values()


@cache
def _build_aliases() -> dict[str, tuple[str, ...]]:
    aliases: dict[str, dict[str, None]] = defaultdict(dict)
    for names in (*_iter_countries(), *_parse_names(_STATES)):
        for name in names:
            for spelling in (name, name + "s") if len(name) > _MAX_CODE_LENGTH else (name,):
                aliases[spelling] |= dict.fromkeys(other for other in names if other != name)
    return {name: tuple(others) for name, others in aliases.items()}


def find_aliases(phrase: str, *, typed_as_name: bool = False) -> tuple[str, ...]:
    """Return the other names of a country or a state. Many codes are also words, so one counts only in capitals."""
    if len(phrase) <= _MAX_CODE_LENGTH and not typed_as_name and phrase not in _UNAMBIGUOUS_CODES:
        return ()
    return _build_aliases().get(phrase, ())


@cache
def _list_country_names() -> frozenset[str]:
    return frozenset(name for names in _iter_countries() for name in names)


def is_country(cell: str) -> bool:
    return " ".join(split_words(cell)) in _list_country_names() and (len(cell) > _MAX_CODE_LENGTH or cell.isupper())
