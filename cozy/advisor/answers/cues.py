"""The words by which a question in English shows what it is about. Each pattern matches from the start of a word."""


def _any(*patterns: str) -> str:
    return "|".join(patterns)


# Subjects.
SOLAR = _any(
    r"solar|pv\b|pann?els?\b|photovoltaic|roof(?!\W*$)|array|generat|produc(?!ts?\b)|export|feed[ -]?in|self[ -]consum",
    r"[\d.]+ ?(kwp|kw system)|own (power|electricity)",
    r"(sell|sold|sen[dt])\w* .{0,25}(back|grid)|(fed|feed\w*) .{0,20}grid",
)
WEATHER = _any(
    r"weather|sunny|sunshine|cloud|overcast|outside|outdoor|heat ?wave|frost|freezing|temp|sun\b",
    r"how (hot|cold|warm|chilly)|(be|get|is it) (hot|cold|warm)|(?<!price )(?<!solar )forecast(?! .{0,20}(price|rate))",
)
PRICES = _any(
    r"prices?\b|pricing|tariff|rates?\b|cheap|expensive|dear(er|est)|costliest|pric(ey|ier|iest)|(off|on)?[ -]?peak",
    r"(per|a|each) (kwh|unit)|time[ -]of[ -]use|(electricity|power|energy) (going to )?cost",
)
THERMOSTAT = _any(
    r"thermostat|stat\b|set[ -]?(point|back)|a/?c\b|air[ -]?con|hvac|heat ?pump|(?<!water )heat(ing|er)|cooling",
    r"furnace|pre[ -]?(cool|heat|warm|chill)|(the|my|our) heat\b",
    r"(heat|cool|warm)\w* (up |down )?(the|my|our) (house|home|place)",
    r"(house|home|indoors?|inside|rooms?) (temp|(\w+ ){0,3}(warm|cool|cold)|(at|to) \d\d(?![:\d]| ?[ap]m))",
    r"temp\w* (should|to set|setting|in the house|indoors|inside)|(set|keep|best|ideal)\b.{0,30}\btemp",
    r"how (warm|cool|cold|hot) (should|can|could)|degrees? (warmer|cooler|colder|lower|higher)|climate control",
)
APPLIANCES = r"appliances|devices|machines|chores|loads|everything|things|stuff"
ENERGY = r"energy|electric|power|kwh|bills?\b|money|costs?\b|carbon|footprint"
OTHER_TIPS = _any(
    r"fridge|refrigerator|freezer|light|bulb|leds?\b|oven|cook|kettle|shower|standby|vampire|phantom|tv\b|television",
    r"insulat|draught|draft|windows?\b|curtain|blinds|fans?\b|smart|automat|winter|summer|season|holiday|vacation",
)
SUBJECTS = _any(
    *(SOLAR, WEATHER, PRICES, THERMOSTAT, APPLIANCES, ENERGY, OTHER_TIPS),
    r"us(e|ed|ing|age)\b|consum|meter|juice|grid|units|elec|leccy|watt|inverter|output|heat|cool|warm"
    r"|cold|hot\b|degrees|appliance|spen[dt]|(get|got|go|gone|went) through|rack\w* up|(the|\w+'?s) (high|low)\b",
    r"burn|total|compare|timer|outlook|freez|scorch|hottest|chilly|yield|surplus|my data|charg|overnight draw"
    r"|in the (house|home)",
    r"house|home|tips?\W*$|wash|dry|discharg|pay[ -]?back|break[ -]?even|roi\b|readings|device|comf|output",
)

# What is wanted.
SAVING = r"sav(e|es|ed|ing)|worth|pay(s|ing)? off|difference|benefit|gain|cheaper|how much less|knock|shave|trim"
PAYBACK = _any(
    r"pay[ -]?back|pays? (me |us |itself )?back|(pay|paid)\w* (for |off )?(itself|themselves)|roi\b|return on",
    r"break[ -]?even|recoup|recover|invest|(earn|get|make)\w* .{0,20}back|quote",
    r"financial sense|should (i|we) (buy|get)",
    r"worth (buying|getting|installing|adding|the (money|cost|price))|(if|should) (i|we) (buy|bought|install|add)",
)
USE = _any(
    r"usage|consum|break ?down|biggest|hungr|hogs?\b|guzzl|culprit",
    r"(us|draw|eat|burn|cost)\w* (up |me |us )?(the )?most",
    r"(get|got|go|gone|went|burn\w*) through|rack\w* up|set (me|us) back|heav(y|ier|iest) user",
    r"most (power|energy|electricity)|where .{0,40}go|why .{0,30}(bill|high)",
    r"driving .{0,15}bill|always[ -]on|base ?load",
    r"how (much|many).{0,50}\b(use|uses|spend|draw)\b|(my|our) (\w+ )?(use|bill|data|readings)|share of|percent\w* of",
)
LESS = _any(
    r"reduc|cut|lower|sav(e|ing)|less\b|trim|shrink|slash|(bring|get|keep) .{0,25}down|wast|improv|ways?\b|suggest",
    r"recommend|ideas?\b|tips?\b|advice|what (can|could|should) (i|we) (do|change)|more efficient",
)
WAYS = _any(
    r"\b(tips?|advice|ideas|ways|suggestions?|recommend\w*)\b",
    r"\b(how|what|where|anything|help)\b.{0,30}\b(reduce|cut|lower|save|trim|shrink|slash|less|down|improve|change)\b",
    r"\bwhat (can|could|should) (i|we) do\b",
)
ADVICE = _any(
    r"tips?\b|advice|best practice|efficien|maint(ain|enance)|look after|care\b|lifespan|life\b|last longer|degrad",
    r"health|explain|how (does|do) .{0,40}work",
    r"what('s| is| are) an? (?!good|sensible|decent)|why\b|how often|in general",
    r"is it (bad|true|safe)|prepare|insulat|draught|draft|smart (plug|home|thermostat)|automat|air filter|cold water",
    r"eco (mode|prog|cycle|setting)|habits?\b|pointers|generally|rules? of thumb|less (energy|power|electricity)",
)
LEAVING_HOME = (
    r"(vacation|holiday|(going|be|we're|i'm) away|out of town|trip)\b.*\b(what|anything|tips|how)\b"
    r"(?!.*\b(set|thermostat|temp\w*|charg\w+|pack|did|used?|cost|much)\b)"
    r".*\b(unplug|(turn|switch|shut)\w* (\w+ )?(off|down)|sav\w+ (energy|power|electricity))"
)
TIMING = _any(
    r"when\b|(what|which) (time|hour|part)|schedul|timer|timing|off[ -]?peak|overnight|at night|shift|mov(e|ing)|delay",
    r"(best|good|cheapest|right|ideal|optimal|greenest|cleanest) (\w+ )?(time|hour|window|slot|moment)|plan\b|wait",
)
OWN_USE = _any(
    r"maximi[sz]|most (of|out|from)|(best|good|better) use|(increas|boost|improv|rais)\w* .{0,20}self[ -]consum|soak",
    r"us(e|ing) (up|more|as much|all|my|our|the)\b|surplus|excess|spare|(instead of|rather than) (export|sell|send)",
    r"(export|sell|send)\w* less|(less|avoid\w*|stop) export|advantage|what (should|can) (i|we) run|line up|match",
)
CARBON = (
    r"carbon|co2|emissions?\b|green|clean(est|er)|footprint|climate(?! control)|environment|planet"
    r"|eco[ -]?friendl|earth[ -]friendl|sustainabl|renewable|clean (grid|power|energy|electricity)|fossil"
    r"|pollut|dirt(y|ie\w+) (grid|power|hour)|dirtiest"
)

TARIFF = _any(
    r"(flat|fixed|single|standard)[ -](\w+ )?(rate|price|plan|tariff)|flat\b|(another|different|new|other"
    r"|ev|a) (\w+ )?(plan|tariff)",
    r"switch\w* (to|plans?|tariffs?|suppliers?|providers?)|offer|better off|(would|'d) (\w+ )?have (paid"
    r"|cost|been|saved)",
)

# When.
PAST = _any(
    r"did\b|was\b|were\b|(have|has) (i|we|my|our|the|it)|[iw]e?'ve|used\b|spent|consumed|generated|produced|exported",
    r"been\b|yesterday|(last|past|previous) (\w+ )?(night|day|week|fortnight|month|year|\w+day)|so far|lately|recent",
    r"histor|to date|this (month|year)|on average|typically|usually",
)
SUPPOSED = r"tomorrow|tonight|will\b|would|next |should|could|can (i|we)"
COMING = _any(
    r"tomorrow|tmrw|tonight|today|(mon|tues|wednes|thurs|fri|satur|sun)day|weekend|this (morning|afternoon|evening)",
    r"next week|will\b|going to|expect|forecast|predict|now\b",
)
YEARLY = r"year|annual|month|long run|in total"

# Details.
EXTRA = r"another|extra|additional|second|more\b|add(ing)?\b|expan"
SPIKE = r"spik|surg|soar|jump|shoot|skyrocket|go(es)? up|through the roof|(price|rate)s? (rise|increase|climb)"
COOLING = r"a/?c\b|air[ -]?con|(pre-?)?cool(ing)?\b|chill"
HEATING = r"heating|heater|(?<!this )(?<!in the )(?<!beat the )heat\b(?! pump| ?wave)|furnace|radiator|pre-?heat"
HIGHER = r"rais|warmer|higher|increas|up\b|bump"
LOWER = r"lower|down\b|drop|reduc|decreas|cooler|colder"
NEW_HOURS = _any(
    r"(what|which) (time|hour)|schedul|reschedul|timer|timing|(off|on)?[ -]?peak|overnight|at night|shift|wait",
    r"mov(e|ing)\b(?! out| house| in\b)|middle of the|(after|before) \d\d? ?[ap]m|late\b",
    r"delay|(best|cheap\w*|right) (\w+ )?(time|hour|rate)|smart[ -]?(charg|plug)|midday|solar|sun\b|when (it|power)",
)
AHEAD = r"pre[ -]?(cool|heat|warm|chill)"

# What the advisor cannot do.
COMMAND = _any(
    r"^(please |(can|could|would|will) you )*(turn|switch|start|stop|set|shut|pay(?! ?back)|order|book|cancel"
    r"|delete|buy)\b"
    r"(?!.*\b(what|when|how|schedule|plan|best|cheap))",
    r"^(please |(can|could|would|will) you )+(lower|raise|adjust|change|bump) (?!.*\b(what|how|sav|cost|bill))",
)
OTHERS = _any(
    r"(neighbou?rs?|next door|friends?|brother|sister|parents)('s|')? (panels|solar|bills?|usage|use|spends?|pays?)\b",
    r"(average|typical|other|similar|most) (\w+ )?(homes?|houses?|households?|famil\w+|people)\b",
    r"(water|phone|internet|mobile|data) (bill|usage|use)\b(?<!hot water use)(?<!hot water usage)",
    r"outage|power cut in|(spen[dt]|pa(y|id)) (on|for) (groceries|food|fuel|water|rent)",
)
BEYOND = _any(
    r"neighbou?r|next door|(average|typical|other|similar) (home|house)|supplier|provider|brand|which model",
    r"installer|plumber",
    r"electrician|rebate|tax|grant|subsid|insur|mortgage|stocks?\b|shares\b|bitcoin|crypto|petrol|gasoline|diesel",
    r"(gas|(?<!hot )water|oil|phone) (bill|use|usage|price|meter)|(much|of) (gas|water|oil)\b|oil change|tyres?\b",
    r"install\b|wir(e|ing)\b|reset|(making|showing) an? |application",
    r"repair|fix\b|broken|leak(s|ing)\b|noise|error code|warranty|won't (start|drain|spin|charge|turn)|tires?\b",
    r"(rain|snow)(?!.*\b(solar|panel|pv))|recipe|joke|poem|(which|what|best) .{0,30} (to|should (i|we)) buy|traffic",
)

MARKS = {
    "solar": SOLAR,
    "tariff": TARIFF,
    "weather": WEATHER,
    "prices": PRICES,
    "thermostat": THERMOSTAT,
    "appliances": APPLIANCES,
    "energy": ENERGY,
    "other tips": OTHER_TIPS,
    "saving": SAVING,
    "payback": PAYBACK,
    "use": USE,
    "less": LESS,
    "advice": ADVICE,
    "timing": TIMING,
    "own use": OWN_USE,
    "carbon": CARBON,
    "past": PAST,
    "supposed": SUPPOSED,
    "coming": COMING,
    "yearly": YEARLY,
    "beyond": BEYOND,
}
