"""These words are taken from the libraries' stop lists, or added to them. A model chose them, not native speakers."""

# A topic may be about one of these. Some are a listed word without its accents, as Czech "byt" is of "být".
CONTENT_WORDS = {
    "arabic": """
        أب أخ أم أجل أخذ اثر اجل احد اكد الف امس اول حار رجع سنة شرع صفر عام عدد عشر عين غدا قوة كرب نفس يوم
        اربعة اطار اعادة اعلنت الاول الاولى الثاني الثانية الذاتي الوقت اليوم ايار ايام امام باسم تحول ثلاثة
        زيارة سنوات شخصا صباح عاما عامة عشرة عدس لقاء للامم لوكالة مايو مساء معاذ مليار مليون نهاية واحد علي حي
        رب""",
    "catalan": "bé fi mes mal pas son baix dalt estat llarg mode mons poder primer saber últim",
    "czech": """
        den moc osm pět sto tři dva dvě byt clanek clanku clanky článek článku články chuti design deset devět
        devatenáct dvacet dvanáct dobrý email jedenáct nove novy nové nový nula osmnáct patnáct prvni první sedm
        sedmnáct strana tema téma tipy tisíc tisíce třináct večer zpravy zprávy čtrnáct čtyři šest šestnáct""",
    "dutch": "haar wezen wil",
    "esperanto": "doktoro fraŭlino sinjorino sinjoro",
    "finnish": "apu jää",
    "french": "as aura avions sommes été étés fût ton",
    "german": "weg würde würden",
    "hindi": "घर वर्ग",
    "hungarian": "bal fél hat hét jó két tíz év éve évi óta öt új úr",
    "indonesian": "dua ibu pak",
    "irish": "céad fiche",
    "italian": "faccia faro sara",
    "lithuanian": "mat",
    "persian": "بار باز بخش بد جا جز جهت حال حق خوب خیر داد ده راه روز روی سعي طرف عدم عمل فكر مدت نام نوع وضع",
    "polish": "lat pan raz dwa ii iii iv vi vii viii ix xi xii xiii xiv xv maja kierunku nowe roku sposób",
    "portuguese": "sao",
    "romanian": """
        fel fiu mod nou opt acord bună cinci data dată drept fata frumos graţie halbă mare nevoie noroc noua nouă patru
        prima primul spate sută timp trei vreme zece zero şapte şase""",
    "serbian": "nasa",
    "spanish": "estado estados sentido sentidos seria serias",
    "turkish": "dur tan ten tır tur tür un ün",
}

# The lists lack these. No library has a list for Nepali, Tamil or Yiddish.
FUNCTION_WORDS = {
    "arabic": "يا",
    "catalan": "l d s m n t",
    "finnish": """
        että mutta niin myös ovat kuin joka olla sitä mitä vain kanssa tämä sitten kaikki olisi ollut vielä
        siitä sekä jälkeen miten mukaan olen mitään tässä hänen vaan koska eivät kuitenkin vaikka mikä ennen
        jotka jossa näin tämän noin eikä siis sillä itse onko siinä jonka kuten miksi siihen ettei tästä joten
        tätä kuinka ilman niitä olivat tällä minä sinä missä tähän nämä olet heidän mistä meidän niiden jota
        kuka jotta ssa ssä sta stä lla llä lle lta ltä ksi n""",
    "french": "a ça cet cette où dont lorsqu puisqu jusqu quoiqu quel quelle quels quelles quoi comment pourquoi",
    "german": "fuer ueber waehrend koennen koennte",
    "greek": """
        είναι στην τους ήταν στον έχει έχουν αλλά αυτό αυτή αυτός αυτά στις όταν μετά κατά στους ένας έναν ενός
        μιας πριν προς τότε όπως οποίο οποία οποίος ποιος ποια γιατί""",
    "hindi": "क्या अब वो हम",
    "hungarian": """
        hogy csak volt vagy kell most akkor mint minden mert nagyon olyan lesz lehet vagyok majd nincs után
        amikor pedig amit szerint egyik ilyen miért volna azért milyen között lett alatt miatt lenne által mikor
        arra ezért vannak ahol ezek legyen előtt amely amelyek mellett erre nélkül ahogy akik hogyan valamint
        ezzel mivel ennek hanem ezen azonban illetve ebben voltak annak azok mely tehát""",
    "indonesian": """
        yang dari untuk dengan tidak akan adalah dalam pada kita juga anda saya kamu lebih sudah mereka tapi
        karena atau menjadi harus lagi seperti oleh jika hanya kami sebagai telah semua dapat bahwa bukan saja
        sangat masih tersebut kalau beberapa sebuah seorang setelah sampai siapa belum tentang secara ketika
        para setiap tanpa kepada namun sedang tetapi hingga merupakan sebelum bagi yaitu agar bagaimana maka
        suatu antara serta apakah sejak melalui sehingga terhadap""",
    "lithuanian": "yra buvo bus būti jau jo jos to",
    "nepali": """
        र छ छन् हो हुन् थियो थिए पनि यो त्यो यी ती यस उक्त को का की मा ले लाई बाट सँग देखि सम्म लागि तथा वा अनि
        तर कि भने नै त न म हामी तिमी तपाईं उनी उनको आफ्नो के कुन किन कसरी जुन भएको गरेको हुने गर्न छैन""",
    "persian": """
        برای باید کرده دارد کردن دارم خیلی نیست داشته کنید دیگر کردم بوده باشد هستند اینکه بدون داشت توسط کنیم
        درباره میشود همین هنوز بودن وقتی دارند کنند کردند نبود همچنین آنها خواهد""",
    "russian": "это эта какие какое который которая которое которые почему",
    "serbian": "ko šta gde takođe posle pre",
    "spanish": "si ser cómo cuál cuáles cuándo dónde quién quiénes",
    "swedish": "s ska",
    "tamil": """
        ஒரு ஓர் இந்த அந்த எந்த மற்றும் அல்லது ஆனால் என்ற என்று என என்பது என்ன ஏன் எப்படி நான் நாம் நீ நீங்கள்
        அவர் அவன் அவள் அவர்கள் இவர் இது அது இவை அவை அதன் இதன் என் தனது தான் உள்ள உள்ளது உள்ளன இருந்து இருக்கும்
        இல்லை பல சில போது மேலும் போன்ற வரை கூட பற்றி ஆகிய ஆகும்""",
    "turkish": "bir olan olarak",
    "yiddish": """
        דער די דאס דעם א אן און אדער אבער אין אויף פון צו מיט פאר ביי נאך איז זענען זיינען געווען האט האבן איך
        דו ער זי עס מיר איר זיי זיך ניט נישט אז וואס ווער ווי ווען אויך""",
}
# Turkish sets off a name's ending by an apostrophe, as in "Ankara'ya", which makes a word of the ending.
FUNCTION_WORDS["turkish"] += "".join(
    f" {ending.format(a=a, i=i)}"
    for a, i in ("aı", "au", "ei", "eü")
    for ending in """
        {a} y{a} n{a} {i} y{i} n{i} {i}n n{i}n d{a} t{a} nd{a} d{a}n t{a}n nd{a}n d{a}ki t{a}ki nd{a}ki l{a} yl{a} l{i}
        d{i}r t{i}r l{a}r l{a}rd{a}""".split()
)
