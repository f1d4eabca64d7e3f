"""Stop lists. Every word is indexed; a stop list only thins queries."""

ENGLISH = frozenset(
    """
    a an the this that these those each every either neither another other others such some any all both few many
    much more most less least several own same no none
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself she her hers
    herself it its itself they them their theirs themselves
    who whom whose which what whatever whichever whoever when whenever where wherever why how
    anybody anyone anything anywhere everybody everyone everything everywhere nobody nothing nowhere somebody someone
    something somewhere somehow sometimes
    am is are was were be been being have has had having do does did doing done can cannot could may might must shall
    should will would ought become becomes became seem seems seemed
    aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't mustn't shouldn't wasn't weren't won't
    wouldn't i'd i'll i'm i've we'd we'll we're we've you'd you'll you're you've he'd he'll she'd she'll they'd
    they'll they're they've
    about above across after against along among amongst around as at before behind below beneath beside besides
    between beyond by despite down during except for from in inside into of off on onto out outside over per since
    through throughout till to toward towards under unless until up upon via with within without
    and or nor but so yet if then than because although though while whereas whether whereby wherein
    not also again almost already always ever never often only just even else etc e.g i.e here there hence thus
    therefore thereby therein thereof however moreover furthermore nevertheless otherwise indeed perhaps quite rather
    too very still now once further together please
    """.split()
)

# The short list of Lucene and Anserini, for comparing with their runs.
LUCENE = frozenset(
    """
    a an and are as at be but by for if in into is it no not of on or such that the their then there these they this
    to was will with
    """.split()
)

STOP_LISTS: dict[str, frozenset[str]] = {"english": ENGLISH, "lucene": LUCENE, "none": frozenset()}
