"""Function words that carry no topic. Negations are left off, because they can carry a label."""

from collections.abc import Mapping

_LISTS = {
    "english": """
about above across after again against all almost along already also although always am among an
and another any anyone anything are around as at be became because become been before being below
between both but by can could did do does doing done down during each either else enough etc even
ever every few for from further get gets got had has have having he her here hers herself him
himself his how however if in indeed into is it its itself just ll may me might more most much must
my myself now of off often on once one only onto or other others otherwise our ours ourselves out
over own per perhaps quite rather re really same several shall she should since so some someone
something still such than that the their theirs them themselves then there therefore these they
this those though through thus to too toward towards under until up upon us ve very via was we well
were what whatever when where whereas whether which while who whom whose why will with within would
yet you your yours yourself
""",
    "chinese": """
的 地 得 了 着 过 是 在 和 与 及 或 也 都 就 还 又 而 但 并 把 被 从 对 给 向 于 以 之 其 吗 呢
我 你 您 他 她 它 我们 你们 他们 这 那 这个 那个 这些 那些 这样 一个 很 有 到 上 说 会 要 来 去
吧 啊 呀 因为 所以 但是 而且 如果 就是 还是 个 等 为 将 中 里 后 时 能 让 用 啦 哦 么
""",
    "dutch": """
aan al als bij dan dat de deze die dit door dus een en er haar had hebben heeft hem het hij hun ik
in is je kan maar me men met mijn naar nog nu of om ook op over te toen tot uit van voor was wat we
wel werd wij worden wordt ze zich zij zijn zo zou
""",
    "french": """
ai au aussi aux avait avec avez avoir avons ce ces cet cette comme dans de des donc dont du elle
elles en est et il ils je la le les leur leurs lui ma mais me mes moi mon nos notre nous on ont ou
où par pour qu que qui sa se ses si son sont suis sur te toi tous tout très tu un une vos votre vous
à ça étaient était été être
""",
    "german": """
aber alle als also am an auch auf aus bei bin bis da damit dann das dass dem den denn der des die
diese diesem diesen dieser dieses doch du durch ein eine einem einen einer eines er es für habe
haben hat hatte ich ihm ihn ihr ihre im in ist kann man mein meine mich mir mit nach noch nur oder
schon sehr sein seine sich sie sind so um und uns vom von vor war waren was wenn werden wie wir wird
wurde zu zum zur über
""",
    "italian": """
ad agli ai al all alla alle anche che chi ci come con cui da dal dalla degli dei del dell della
delle di dove ed era essere gli ha hanno ho il in io la le lei lo loro lui ma mi mio molto ne nei
nel nell nella noi per perché più quando quello questa questo se si sia sono stato su sua sul sulla
suo tra un una uno è
""",
    "polish": """
aby ale bardzo by był była było być co czy dla do gdy go ich ja jak jako jego jej jest jestem już
która które który ma mi mnie na od on ona oraz po pod przez przy się są ta tak tego tej ten też to
tylko tym za ze że
""",
    "portuguese": """
ao aos as até com como da das de dele do dos ela ele eles em entre era essa esse esta este está eu
foi há isso já lhe mais mas me meu minha muito na nas no nos os ou para pela pelo por quando que se
ser seu seus sua são também tem ter um uma você à é
""",
    "russian": """
а бы был была были было быть в во вот все вы да для до его ее если есть еще же за и из или им их к
как ко когда ли меня мне мы на но о об он она они от по при с со так также то только ты у уже что
чтобы это этот я
""",
    "spanish": """
al algo como con cuando de del desde donde el ella ellos en entre era es esa ese eso esta estaba
este esto está están fue ha han hasta hay la las le les lo los me mi mis muy más nos para pero por
porque que qué se ser si sido sobre son su sus también te tiene todo tu un una uno unos ya yo él
""",
    "swedish": """
att av blev de dem den denna det detta du där efter eller en ett från för hade han hans har hon här
jag kan man med men mig min mycket när och också om på sig sin ska som så till under upp ut var vi
vid är över
""",
}
LANGUAGES = {name: frozenset(words.split()) for name, words in _LISTS.items()}
_ALWAYS = LANGUAGES["english"] | LANGUAGES["chinese"]
_LEAST_SHARE, _LEAST_WORDS = 0.05, 12


def for_corpus(frequencies: Mapping[str, int]) -> frozenset[str]:
    """English and Chinese, and each language whose other function words are common in the text.

    One list for all would take "war" and "die" out of English.
    """
    chosen, n_tokens = _ALWAYS, sum(frequencies.values())
    while True:
        found = {
            words: [frequencies[word] for word in words - chosen if word in frequencies]
            for words in LANGUAGES.values()
        }
        best = max(found, key=lambda words: sum(found[words]))
        if len(found[best]) < _LEAST_WORDS or sum(found[best]) < _LEAST_SHARE * n_tokens:
            return chosen
        chosen |= best
