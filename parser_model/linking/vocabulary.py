"""English words that the linker knows."""

import re

STOPWORDS = frozenset(
    """a an the of in on at to for from by with as and or but is are was were be been being do does did has have had
    having what which who whom whose when where how why that this these those it its he she his her they them their
    there s t i me we you many much number total name list listed chart table than not no only other also same into
    about any all each if so can could would will up out one""".split()
)

FUNCTION_WORDS = frozenset(
    """among show give get find tell display please want need know see look got go went come came make made take took
    us our my your data dataset file sheet row rows record records entry entries item items value values whats
    overall exactly just currently ever still very really ones those during within across using based there been
    anything something year years month months quarter date day days time times""".split()
)
"""Words that are never the name of something which a table lacks."""

NEGATING_PREFIX = re.compile(r"^(?:un(?!it|iq|ion|iv|der)|non|in(?=activ|complet|valid|eligib))(?=[a-z]{4})")
"""As in "unpaid", which speaks of a column Paid."""


def strip_negation(word: str) -> str:
    """Return the word without its negating prefix, or empty if it has none."""
    return word[prefix.end() :] if (prefix := NEGATING_PREFIX.match(word)) else ""


ORDINALS = {
    word: n
    for n, word in enumerate(
        """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
        fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split(),
        1,
    )
}

COUNT_WORDS = {"once": 1, "single": 1, "twice": 2, "thrice": 3, "dozen": 12}

WHOLE_UNITS = frozenset(
    "minute hour week kilo kilogram tonne ton mile kilometre kilometer litre liter metre meter".split()
)
"""Before these, "a" is the number 1."""

_WON = "w win won winner champion champions 1st gold"
_LOST = "l loss lost lose"
_DRAWN = "d t draw drawn tie tied"

CELL_ALIASES = {
    word: tuple(alias.replace("_", " ") for alias in aliases.split())
    for question_words, aliases in {
        "win wins won winning winner winners victory victories beat defeated": _WON,
        "lose loses lost loss losses losing defeat defeats": f"{_LOST} runner_up",
        "tie ties tied draw draws drawn drew": _DRAWN,
        "home": "h vs",
        "away road": "a at",
        "neutral": "n",
        "female females woman women girls": "f w female women",
        "male males man men boys": "m male men",
        "gold": "1st",
        "silver": "2nd",
        "bronze": "3rd",
        "second": "runner_up silver",
        "first": "winner champion champions gold",
        "third": "bronze",
        "finish finished": "dnf ret",
        "start started": "dns",
        "qualify qualified": "q dnq",
        "retire retired": "ret dnf",
        "disqualified": "dsq dq",
        "overtime": "ot",
        "knockout knockouts": "ko tko",
        "nomination nominations": "nominated",
        "semifinal semifinals": "sf semi_final semi_finals",
        "quarterfinal quarterfinals": "qf quarter_final quarter_finals",
        "democrat democrats": "d dem democratic",
        "republican republicans": "r rep",
        "sank sink": "sunk",
        "failure failures": "failed fail",
        "successful succeeded": "success ok",
        "cancellation cancellations": "cancelled canceled",
        "goalkeeper goalkeepers goalie goalies": "gk g goaltender",
        "defender defenders defenseman defensemen": "df d defence defense",
        "midfielder midfielders": "mf",
        "forward forwards": "fw f",
        "guard guards": "g",
        "center centers centre": "c",
        "quarterback quarterbacks": "qb",
        "linebacker linebackers": "lb",
        "pitcher pitchers": "p rhp lhp",
    }.items()
    for word in question_words.split()
}
"""What a cell may say where the question has this word."""

HEADER_ALIASES = {
    word: frozenset(question_words.split())
    for header_words, question_words in {
        "w won wins": "win wins won winning victories",
        "l lost losses": "lose loss losses lost losing",
        "d t drawn draws": "draw draws drawn tie ties tied",
        "pts": "point points",
        "gp pld p played mp": "games matches played",
        "g gf": "goal goals",
        "ga": "against allowed conceded",
        "gd": "difference",
        "no": "number",
        "pos position rank place": "position place placed rank ranked ranking",
        "apps": "appearance appearances",
        "yds": "yard yards",
        "td tds": "touchdown touchdowns",
        "pct": "percent percentage",
        "nation nationality country nat": "country countries nation nations nationality",
        "attendance crowd": "attended attendance attendees crowd spectators",
    }.items()
    for word in header_words.split()
}
"""Question words that name a column with this word in its header."""

_SYNONYMS = """
price cost fee charge fare rate expensive cheap cheapest cheaper priciest
revenue sales turnover income takings earnings proceeds sold
salary pay wage earn earns earner earnings compensation income
spend spending spent expenditure expense cost outlay
amount amt value sum
quantity qty units pieces volume
stock inventory hand qty quantity
profit margin gain profitable
population pop people inhabitants residents populous populated
weight mass wt heavy heavier heaviest light lighter lightest weigh weighs weighed weighing
height tall taller tallest high
length len long longer longest short shorter shortest
duration length time long longer longest short shorter shortest lasted took runtime elapsed
distance dist far farther farthest furthest mileage
width wide wider widest
depth deep deeper deepest
size area big bigger biggest large larger largest
speed velocity fast faster fastest slow slower slowest
elevation altitude
age old older oldest young younger youngest aged
temperature temp hot hotter hottest cold colder coldest warm warmer warmest degrees
precipitation precip rain rainfall wet wetter wettest rainiest dry driest
wind windy windiest gust
rating score stars rated grade mark
customer client buyer account
employee staff worker rep agent
supplier vendor provider seller
manufacturer maker make brand
product item article sku
category type kind class genre
department dept division team
region area zone territory district
city town location place
country nation nationality
gender sex
status state stage
company firm business organisation organization employer
deaths fatalities died killed casualties
visitors visits attendance guests
views plays listens
doctor physician
teacher instructor tutor
author writer
start started begin began opened
end ended finish finished closed completed
dob birth born birthday
max maximum highest high peak
min minimum lowest low
avg mean average
pct percent percentage pc share
num no count cnt number
id identifier number code
symbol ticker
capacity seats
airline carrier
capita person head
freight shipping postage delivery
tip gratuity
transaction txn trx
error failure fault defect
sell sold selling
buy bought purchase purchased
send sent
build built
cancel cancelled canceled cancellation
"""

SYNONYMS: dict[str, frozenset[str]] = {}
"""The words that may stand for each of these in a question."""
for _group in map(str.split, _SYNONYMS.strip().splitlines()):
    for _word in _group:
        SYNONYMS[_word] = SYNONYMS.get(_word, frozenset()).union(_group)
