"""The words that never move a price. They are taken out of a text before it is read, in training and in pricing.

A phrase is more than its telling word: `LGBTQ friendly` would still move a price through `friendly`. So the words
that such phrases are made of go too, wherever they stand.
"""

_RACE_AND_ORIGIN = """
race races racial racially racism racist ethnic ethnicity ethnicities ethnically color colors colour colours colored
coloured skin minority minorities bipoc poc aapi blm black blacks white whites brown caucasian caucasians asian asians
african africans afro latino latinos latina latinas latinx latin hispanic hispanics arab arabs arabic indigenous
native natives aboriginal maori roma gypsy gypsies oriental eastern western nation nations national nationals
nationality nationalities origin origins ancestry heritage descent caste immigrant immigrants migrant migrants refugee
refugees asylum foreign foreigner foreigners expat expats citizen citizens citizenship international locals diverse
diversity multicultural culture cultures cultural background backgrounds countries speak speaks speaking spoken
speaker speakers language languages afghan albanian algerian argentine argentinian armenian austrian bangladeshi
belgian brazilian british bulgarian cambodian canadian cantonese caribbean chilean chinese colombian croatian cuban
czech danish dominican dutch egyptian english ethiopian european filipino finnish french german ghanaian greek haitian
hawaiian hebrew hindi hungarian indian indonesian iranian iraqi irish israeli italian jamaican japanese kenyan korean
kurdish lebanese malay malaysian mandarin mexican moroccan nepali nigerian norwegian pakistani palestinian persian
peruvian polish portuguese rican puerto romanian russian saudi scottish senegalese serbian singaporean somali spanish
swedish swiss syrian taiwanese thai tunisian turkish turks ukrainian venezuelan vietnamese welsh american australian
americans australians brazilians canadians europeans filipinos germans indians iranians israelis italians koreans
mexicans nigerians pakistanis palestinians russians syrians ukrainians
"""
_RELIGION = """
religion religions religious faith faiths belief beliefs creed creeds worship prayer prayers pray god godly bible
quran koran christian christians christianity catholic catholics protestant protestants baptist evangelical orthodox
mormon mormons lds muslim muslims moslem islam islamic halal hijab ramadan mosque mosques jew jews jewish judaism
kosher shabbat shabbos sabbath shomer observant eruv synagogue synagogues shul hindu hindus buddhist buddhists sikh
sikhs atheist atheists pagan church churches temple temples
"""
_SEX_AND_ORIENTATION = """
sex sexes sexual sexuality gender genders identity identities orientation orientations man men male males woman women
womens female females lady ladies girl girls boy boys guy guys gentleman gentlemen unisex coed lgb lgbt lgbtq lgbtqi
lgbtqia lgbti lgbtiq lgbtqa lgtb lgtbq lgtbi glbt glbtq slgbtq slgbtqia gay gays lesbian lesbians bi bisexual
bisexuals queer trans transgender nonbinary binary intersex asexual cis cisgender straight hetero heterosexual
homosexual pride rainbow ally allies
"""
_DISABILITY = """
disability disabilities disabled handicap handicapped handicaps wheelchair wheelchairs wheel chair accessible
accessibility inaccessible access ada compliant mobility impaired impairment impairments blind deaf hearing visually
autism autistic neurodivergent neurodiverse abled able bodied ability abilities special needs reduced limited step
steps barrier ramp ramps service assistance guide emotional support animal animals mental mentally physical physically
illness hiv elderly senior seniors age ages aged young older roll under over year years yrs 12 13 16 18 21
"""
_FAMILY_STATUS = """
family families familial child children childrens childless childfree kid kids baby babies infant infants toddler
toddlers teen teens teenager teenagers minors adult adults couple couples married unmarried marital single singles
parent parents mother mothers father fathers mom moms dad dads pregnant
"""
_SIGNS = "🌈 🏳️‍🌈 🏳️‍⚧️ ♿ 🦽 👪 👨‍👩‍👧‍👦 👶 ♀ ♂ ✝ ✡ ☪"
_IN_OTHER_LANGUAGES = """
famille familles familial familiale enfant enfants bébé bébés femme femmes homme hommes fille filles handicapé
handicapés handicapée pmr fauteuil roulant mobilité réduite musulman musulmans juif juifs chrétien chrétiens casher
étrangers bienvenue bienvenus bienvenues uniquement seulement adapté adaptée idéal idéale pour pas de aux les en et
familia familias familiar niño niños niñas bebés mujer mujeres hombre hombres chica chicas pareja parejas adultos
discapacitados discapacidad silla ruedas accesible musulmanes cristianos judíos bienvenidos bienvenidas solo sólo para
família famílias crianças mulheres homens casal casais cadeirantes acessível apenas bem vindos famiglia famiglie
bambini bambino donna donne uomo uomini ragazza ragazze coppia coppie adulti disabili accessibile sedia rotelle
musulmani benvenuti adatto adatta ideale per ai familie familien familienfreundlich kind kinder kinderfreundlich frau
frauen männer paare erwachsene schwule barrierefrei rollstuhlgerecht behindertengerecht muslime ausländer willkommen
nur keine für gezin gezinnen kinderen kindvriendelijk vrouwen mannen rolstoel rolstoeltoegankelijk welkom alleen geen
voor familj familjer familjevänlig barn barnvänlig barnvänligt barnfamilj kvinnor tjejer män rullstol välkomna endast
inga för
"""
_ABOUT_WHO_IS_WELCOME = """
friendly unfriendly welcome welcomes welcomed welcoming allowed allow allows permitted accepted accept accepts
accepting only preferred prefer preferably preference suitable unsuitable suited ideal perfect great good best safe
safely inclusive inclusion affirming oriented owned operated run hosted host hosts hosting owner owners guest guests
people person persons folks individuals users visitors travelers travellers traveler traveller tenants renters
everyone everybody anyone regardless discriminate discrimination tolerant respect respectful open proud proudly love
loving please sorry home homes house household space place environment community area neighborhood neighbourhood
business kitchen free fully non same lives matter walks life
"""
_FUNCTION_WORDS = """
a an the and or but nor no not of for to from with without by in on at as is are am be we i you our my your us me all
any every this that it its here who very do does don t s re m can cannot will must have has also too
"""
_NEGATIONS = """
no not non never none nor neither without isn aren wasn doesn don hasn haven won cannot lacks lacking
ne pas sans ni aucun aucune jamais sin ningún ninguna nunca tampoco não nao sem nem nenhum nenhuma senza né nessun
nessuno nessuna niente nicht kein keine keinen keinem keiner ohne weder niet geen zonder noch nooit inte ingen inget
inga utan ej ikke uden uten nav bez δεν χωρίς όχι ούτε не нет без ни sense ez gabe
"""
# What a denial opens with, in "ce n'est pas" and "das ist kein".
_COPULAS = "ce c n est il y hay es esta esto é è questa dies das ist gibt dit het er det är finns there"
_CONTRASTS = "but however just mais pero sino mas ma però aber sondern maar men"

_ALL = (
    _RACE_AND_ORIGIN,
    _RELIGION,
    _SEX_AND_ORIENTATION,
    _DISABILITY,
    _FAMILY_STATUS,
    _SIGNS,
    _IN_OTHER_LANGUAGES,
    _ABOUT_WHO_IS_WELCOME,
    _FUNCTION_WORDS,
    _COPULAS,
)


def _distinct(*texts: str) -> str:
    return " ".join(sorted({word for words in texts for word in words.split()}))


IGNORED_WORDS = _distinct(*_ALL)
NEGATIONS = _distinct(_NEGATIONS)
NEGATION_ENDS = _distinct(_CONTRASTS)

_IN_AMENITIES = "family kid kids wheelchair accessible disabled disability lgbt lgbtq gay halal kosher women adults"


def is_about_who_is_welcome(amenity: str) -> bool:
    """Such as `family/kid friendly`. A crib or a lift is equipment, and counts like any other."""
    words = amenity.replace("/", " ").replace("-", " ").replace("+", " ").split()
    return not set(words).isdisjoint(_IN_AMENITIES.split())
