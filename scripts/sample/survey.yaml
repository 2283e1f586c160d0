# Questionnaire wording (Sie / vous / vy). Written by a language model and not checked by native speakers.
# Each row is: English | German | French | Czech. Fillers are whole inflected phrases with one role per slot.

# Kept out of train and put first in test.
quickstart:
  - How much do you trust the police?
  - Do you have time on Monday?

# Same English as in everyday.yaml, so only the domain tells how to address the listener.
shared_templates: |
  Do you have time {day}? | Haben Sie {day} Zeit? | Avez-vous le temps {day} ? | Máte {day} čas?
  Do you have time {day} {clock}? | Haben Sie {day} {clock} Zeit? | Avez-vous le temps {day} {clock} ? | Máte {day} {clock} čas?
  Are you at home {day} {clock}? | Sind Sie {day} {clock} zu Hause? | Êtes-vous à la maison {day} {clock} ? | Jste {day} {clock} doma?

templates: |
  How much do you trust {trusted}? | Wie sehr vertrauen Sie {trusted}? | Dans quelle mesure faites-vous confiance {trusted} ? | Nakolik důvěřujete {trusted}?
  {lead}, how much do you trust {trusted}? | {lead}: Wie sehr vertrauen Sie {trusted}? | {lead}, dans quelle mesure faites-vous confiance {trusted} ? | {lead}, nakolik důvěřujete {trusted}?
  Do you trust {trusted} more than {past}? | Vertrauen Sie {trusted} mehr als {past}? | Faites-vous davantage confiance {trusted} qu'{past} ? | Důvěřujete {trusted} více než {past}?
  Would you say that {group} trust {trusted}? | Würden Sie sagen, dass {group} {trusted} vertrauen? | Diriez-vous que {group} font confiance {trusted} ? | Domníváte se, že {group} důvěřují {trusted}?
  {lead}, how satisfied are you {rated}? | {lead}: Wie zufrieden sind Sie {rated}? | {lead}, dans quelle mesure êtes-vous satisfait(e) {rated} ? | {lead}, jak jste spokojen(a) {rated}?
  Are you more satisfied {rated} than {past}? | Sind Sie {rated} zufriedener als {past}? | Êtes-vous plus satisfait(e) {rated} qu'{past} ? | Jste {rated} spokojenější než {past}?
  Do you think that {group} are satisfied {service}? | Glauben Sie, dass {group} {service} zufrieden sind? | Pensez-vous que {group} sont satisfaits {service} ? | Myslíte si, že {group} jsou spokojeni {service}?
  {lead}, how important is {value} to you? | {lead}: Wie wichtig ist Ihnen {value}? | {lead}, quelle importance a pour vous {value} ? | {lead}, jaký význam má pro vás {value}?
  Is {value} more important to you than {past}? | Ist Ihnen {value} wichtiger als {past}? | Est-ce que {value} compte plus pour vous qu'{past} ? | Je pro vás {value} důležitější než {past}?
  {period}, have you {done}? | Haben Sie {period} {done}? | {period}, avez-vous {done} ? | Stalo se {period}, že jste {done}?
  {period}, how many times have you {done}? | Wie oft haben Sie {period} {done}? | {period}, combien de fois avez-vous {done} ? | Kolikrát jste {period} {done}?
  How often do you talk {topic} {company}? | Wie oft sprechen Sie {company} {topic}? | À quelle fréquence parlez-vous {topic} {company} ? | Jak často mluvíte {company} {topic}?
  {period}, have you talked {topic}? | Haben Sie {period} {topic} gesprochen? | {period}, avez-vous parlé {topic} ? | Mluvil(a) jste {period} {topic}?
  Do you {habit} {frequency}? | Kommt es {frequency} vor, dass Sie {habit}? | Est-ce que vous {habit} {frequency} ? | {habit} {frequency}?
  Do you {habit} more often than {past}? | Kommt es häufiger als {past} vor, dass Sie {habit}? | Est-ce que vous {habit} plus souvent qu'{past} ? | {habit} častěji než {past}?
  {actor} should {policy}. | {actor} sollte {policy}. | {actor} devrait {policy}. | {actor} by měla {policy}.
  Do you agree or disagree: “{actor_quoted} should {policy}”? | Stimmen Sie zu oder nicht: „{actor_quoted} sollte {policy}“? | Êtes-vous d'accord ou non : « {actor_quoted} devrait {policy} » ? | Souhlasíte, nebo nesouhlasíte: „{actor_quoted} by měla {policy}“?
  In your opinion, should {actor} {policy}? | Sollte {actor} Ihrer Meinung nach {policy}? | À votre avis, est-ce que {actor} devrait {policy} ? | Měla by podle vás {actor} {policy}?
  {problem} is a serious problem {area}. | {problem} ist {area} ein ernstes Problem. | {problem} est un problème grave {area}. | {problem} je {area} vážný problém.
  Do you think that {problem} is increasing {area}? | Glauben Sie, dass {problem} {area} zunimmt? | Pensez-vous que {problem} augmente {area} ? | Myslíte si, že {problem} {area} roste?
  {problem} worries me more than {past}. | {problem} beunruhigt mich mehr als {past}. | {problem} m'inquiète plus qu'{past}. | {problem} mě znepokojuje více než {past}.
  {group} have too little influence {area}. | {group} haben {area} zu wenig Einfluss. | {group} ont trop peu d'influence {area}. | {group} mají {area} příliš malý vliv.
  {group} often talk {topic}. | {group} sprechen oft {topic}. | {group} parlent souvent {topic}. | {group} často mluví {topic}.
  {group} no longer trust {trusted}. | {group} vertrauen {trusted} nicht mehr. | {group} ne font plus confiance {trusted}. | {group} už nedůvěřují {trusted}.
  Most people {area} are satisfied {service}. | Die meisten Menschen {area} sind {service} zufrieden. | La plupart des gens {area} sont satisfaits {service}. | Většina lidí {area} je spokojena {service}.
  {value} plays an important role {area}. | {value} spielt {area} eine wichtige Rolle. | {value} joue un rôle important {area}. | {value} hraje {area} důležitou roli.
  How likely is it that {problem} will decrease {area}? | Wie wahrscheinlich ist es, dass {problem} {area} abnehmen wird? | Quelle est la probabilité que {problem} diminue {area} ? | Jak je pravděpodobné, že {problem} {area} klesne?
  Would you like to talk {topic} {company} more often? | Würden Sie gern häufiger {company} {topic} sprechen? | Aimeriez-vous parler plus souvent {topic} {company} ? | Chtěl(a) byste častěji mluvit {company} {topic}?
  We will now talk {topic}. Please use card {number}. | Wir sprechen nun {topic}. Bitte verwenden Sie Karte {number}. | Nous allons maintenant parler {topic}. Veuillez utiliser la carte {number}. | Nyní budeme mluvit {topic}. Použijte prosím kartu {number}.
  If you answered “{answer}”, please go to question {number}. | Wenn Sie „{answer}“ geantwortet haben, gehen Sie bitte zu Frage {number}. | Si vous avez répondu « {answer} », passez à la question {number}. | Pokud jste odpověděl(a) „{answer}“, přejděte prosím k otázce {number}.
  May we call you {day} {clock}? | Dürfen wir Sie {day} {clock} anrufen? | Pouvons-nous vous appeler {day} {clock} ? | Můžeme vám zavolat {day} {clock}?

# Always in train: response options, fragments and interviewer instructions.
fixed: |
  Strongly agree | Stimme voll und ganz zu | Tout à fait d'accord | Rozhodně souhlasím
  Agree | Stimme zu | D'accord | Souhlasím
  Neither agree nor disagree | Weder noch | Ni d'accord ni pas d'accord | Ani souhlas, ani nesouhlas
  Disagree | Stimme nicht zu | Pas d'accord | Nesouhlasím
  Strongly disagree | Stimme überhaupt nicht zu | Pas du tout d'accord | Rozhodně nesouhlasím
  Don't know | Weiß nicht | Ne sait pas | Nevím
  No answer | Keine Angabe | Pas de réponse | Bez odpovědi
  Yes | Ja | Oui | Ano
  No | Nein | Non | Ne
  Never | Nie | Jamais | Nikdy
  Very often | Sehr oft | Très souvent | Velmi často
  Very satisfied | Sehr zufrieden | Très satisfait(e) | Velmi spokojen(a)
  Not at all satisfied | Überhaupt nicht zufrieden | Pas du tout satisfait(e) | Zcela nespokojen(a)
  Very important | Sehr wichtig | Très important | Velmi důležité
  Other (please specify) | Sonstiges (bitte angeben) | Autre (veuillez préciser) | Jiné (prosím upřesněte)
  …the police? | …der Polizei? | …à la police ? | …policii?
  …the courts? | …den Gerichten? | …aux tribunaux ? | …soudům?
  …the government? | …der Regierung? | …au gouvernement ? | …vládě?
  …political parties? | …den politischen Parteien? | …aux partis politiques ? | …politickým stranám?
  …signed a petition? | …eine Petition unterschrieben? | …signé une pétition ? | …podepsal(a) petici?
  READ OUT | VORLESEN | LIRE À HAUTE VOIX | PŘEČTĚTE
  DO NOT READ OUT | NICHT VORLESEN | NE PAS LIRE À HAUTE VOIX | NEČTĚTE
  SHOW CARD 12 | KARTE 12 VORLEGEN | MONTRER LA CARTE 12 | UKAŽTE KARTU 12
  ONE ANSWER ONLY | NUR EINE ANTWORT | UNE SEULE RÉPONSE | POUZE JEDNA ODPOVĚĎ
  ASK ALL | AN ALLE | POSER À TOUS | PTEJTE SE VŠECH
  INTERVIEWER: REPEAT THE QUESTION | INTERVIEWER: FRAGE WIEDERHOLEN | ENQUÊTEUR : RÉPÉTER LA QUESTION | TAZATEL: ZOPAKUJTE OTÁZKU

slots:
  lead: |
    generally speaking | ganz allgemein | de manière générale | obecně řečeno
    all in all | alles in allem | tout compte fait | celkově vzato
    on a scale from 0 to 10 | auf einer Skala von 0 bis 10 | sur une échelle de 0 à 10 | na škále od 0 do 10
    on a scale from 1 to 5 | auf einer Skala von 1 bis 5 | sur une échelle de 1 à 5 | na škále od 1 do 5
    and now | und nun | et maintenant | a nyní
    finally | zum Schluss | pour finir | a na závěr
    first of all | zunächst | tout d'abord | pro začátek
  # Dative in German and Czech.
  trusted: |
    the police | der Polizei | à la police | policii
    the courts | den Gerichten | aux tribunaux | soudům
    the government | der Regierung | au gouvernement | vládě
    parliament | dem Parlament | au Parlement | parlamentu
    political parties | den politischen Parteien | aux partis politiques | politickým stranám
    the army | der Armee | à l'armée | armádě
    the press | der Presse | à la presse | tisku
    the church | der Kirche | à l'Église | církvi
    the banks | den Banken | aux banques | bankám
    trade unions | den Gewerkschaften | aux syndicats | odborům
    scientists | Wissenschaftlern | aux scientifiques | vědcům
    doctors | Ärzten | aux médecins | lékařům
    teachers | Lehrern | aux enseignants | učitelům
    the European Union | der Europäischen Union | à l'Union européenne | Evropské unii
    the United Nations | den Vereinten Nationen | aux Nations unies | Organizaci spojených národů
    the media | den Medien | aux médias | médiím
  # All start with a vowel in French, to follow "qu'".
  past: |
    a year ago | vor einem Jahr | il y a un an | před rokem
    two years ago | vor zwei Jahren | il y a deux ans | před dvěma lety
    five years ago | vor fünf Jahren | il y a cinq ans | před pěti lety
    ten years ago | vor zehn Jahren | il y a dix ans | před deseti lety
    six months ago | vor sechs Monaten | il y a six mois | před šesti měsíci
    in 2015 | im Jahr 2015 | en 2015 | v roce 2015
    in 2020 | im Jahr 2020 | en 2020 | v roce 2020
    before the election | vor der Wahl | avant les élections | před volbami
    before the pandemic | vor der Pandemie | avant la pandémie | před pandemií
  # Plural subject: masculine in French, masculine animate in Czech.
  group: |
    young people | junge Menschen | les jeunes | mladí lidé
    older people | ältere Menschen | les gens âgés | starší lidé
    students | Studierende | les étudiants | studenti
    parents | Eltern | les parents | rodiče
    workers | Arbeiter | les ouvriers | dělníci
    farmers | Landwirte | les agriculteurs | zemědělci
    pensioners | Rentner | les retraités | důchodci
    voters | die Wähler | les électeurs | voliči
    citizens | die Bürger | les citoyens | občané
    immigrants | Zuwanderer | les immigrés | přistěhovalci
  rated: |
    with your life | mit Ihrem Leben | de votre vie | se svým životem
    with your job | mit Ihrer Arbeit | de votre travail | se svou prací
    with your health | mit Ihrer Gesundheit | de votre santé | se svým zdravím
    with your income | mit Ihrem Einkommen | de vos revenus | se svým příjmem
    with your housing | mit Ihrer Wohnsituation | de votre logement | se svým bydlením
    with your education | mit Ihrer Ausbildung | de votre formation | se svým vzděláním
    with your neighbourhood | mit Ihrer Wohngegend | de votre quartier | se svou čtvrtí
    with your doctor | mit Ihrem Arzt | de votre médecin | se svým lékařem
    with your employer | mit Ihrem Arbeitgeber | de votre employeur | se svým zaměstnavatelem
    with your relationships | mit Ihren Beziehungen | de vos relations | se svými vztahy
  service: |
    with public transport | mit dem öffentlichen Verkehr | des transports publics | s veřejnou dopravou
    with the health system | mit dem Gesundheitssystem | du système de santé | se zdravotnictvím
    with the schools | mit den Schulen | des écoles | se školami
    with the economic situation | mit der Wirtschaftslage | de la situation économique | s hospodářskou situací
    with the work of the police | mit der Arbeit der Polizei | du travail de la police | s prací policie
    with the state of the roads | mit dem Zustand der Straßen | de l'état des routes | se stavem silnic
    with the air quality | mit der Luftqualität | de la qualité de l'air | s kvalitou ovzduší
    with the water quality | mit der Wasserqualität | de la qualité de l'eau | s kvalitou vody
    with the new laws | mit den neuen Gesetzen | des nouvelles lois | s novými zákony
    with the government | mit der Regierung | du gouvernement | s vládou
  # value and problem are singular subjects.
  value: |
    family | die Familie | la famille | rodina
    work | die Arbeit | le travail | práce
    religion | Religion | la religion | náboženství
    free time | Freizeit | le temps libre | volný čas
    friendship | Freundschaft | l'amitié | přátelství
    freedom | Freiheit | la liberté | svoboda
    security | Sicherheit | la sécurité | bezpečnost
    democracy | Demokratie | la démocratie | demokracie
    equality | Gleichheit | l'égalité | rovnost
    nature | die Natur | la nature | příroda
    privacy | Privatsphäre | la vie privée | soukromí
  problem: |
    unemployment | die Arbeitslosigkeit | le chômage | nezaměstnanost
    poverty | die Armut | la pauvreté | chudoba
    crime | die Kriminalität | la criminalité | kriminalita
    corruption | die Korruption | la corruption | korupce
    pollution | die Umweltverschmutzung | la pollution | znečištění
    inflation | die Inflation | l'inflation | inflace
    discrimination | die Diskriminierung | la discrimination | diskriminace
    violence | die Gewalt | la violence | násilí
    social inequality | die soziale Ungleichheit | l'inégalité sociale | sociální nerovnost
    household debt | die Verschuldung der Haushalte | l'endettement des ménages | zadlužení domácností
  area: |
    in this country | in diesem Land | dans ce pays | v této zemi
    in this region | in dieser Region | dans cette région | v tomto regionu
    in Europe | in Europa | en Europe | v Evropě
    in Germany | in Deutschland | en Allemagne | v Německu
    in France | in Frankreich | en France | ve Francii
    in the Czech Republic | in Tschechien | en République tchèque | v České republice
    in big cities | in Großstädten | dans les grandes villes | ve velkých městech
    in the countryside | auf dem Land | à la campagne | na venkově
    in our society | in unserer Gesellschaft | dans notre société | v naší společnosti
  period: |
    in the last 7 days | in den letzten 7 Tagen | ces 7 derniers jours | v posledních 7 dnech
    in the last 30 days | in den letzten 30 Tagen | ces 30 derniers jours | v posledních 30 dnech
    in the last four weeks | in den letzten vier Wochen | ces quatre dernières semaines | v posledních čtyřech týdnech
    in the last six months | in den letzten sechs Monaten | ces six derniers mois | v posledních šesti měsících
    in the last 12 months | in den letzten 12 Monaten | ces 12 derniers mois | v posledních 12 měsících
    in the last two years | in den letzten zwei Jahren | ces deux dernières années | v posledních dvou letech
    since January | seit Januar | depuis janvier | od ledna
    this year | in diesem Jahr | cette année | letos
    this week | in dieser Woche | cette semaine | tento týden
  # Past participles that take "haben" and "avoir".
  done: |
    signed a petition | eine Petition unterschrieben | signé une pétition | podepsal(a) petici
    contacted a politician | einen Politiker kontaktiert | contacté un responsable politique | kontaktoval(a) politika
    donated money | Geld gespendet | donné de l'argent | daroval(a) peníze
    seen a doctor | einen Arzt aufgesucht | consulté un médecin | navštívil(a) lékaře
    visited a museum | ein Museum besucht | visité un musée | navštívil(a) muzeum
    helped a neighbour | einem Nachbarn geholfen | aidé un voisin | pomohl(a) sousedovi
    called the police | die Polizei gerufen | appelé la police | zavolal(a) policii
    worked at night | nachts gearbeitet | travaillé la nuit | pracoval(a) v noci
    taken part in a demonstration | an einer Demonstration teilgenommen | participé à une manifestation | byl(a) na demonstraci
    bought a book | ein Buch gekauft | acheté un livre | koupil(a) knihu
  topic: |
    about politics | über Politik | de politique | o politice
    about religion | über Religion | de religion | o náboženství
    about money | über Geld | d'argent | o penězích
    about health | über Gesundheit | de santé | o zdraví
    about the environment | über die Umwelt | de l'environnement | o životním prostředí
    about climate change | über den Klimawandel | du changement climatique | o změně klimatu
    about the future | über die Zukunft | de l'avenir | o budoucnosti
    about immigration | über Zuwanderung | d'immigration | o přistěhovalectví
    about the economy | über die Wirtschaft | d'économie | o ekonomice
    about education | über Bildung | d'éducation | o vzdělávání
  company: |
    with your friends | mit Ihren Freunden | avec vos amis | se svými přáteli
    with your family | mit Ihrer Familie | avec votre famille | se svou rodinou
    with your colleagues | mit Ihren Kollegen | avec vos collègues | se svými kolegy
    with your neighbours | mit Ihren Nachbarn | avec vos voisins | se svými sousedy
    with your children | mit Ihren Kindern | avec vos enfants | se svými dětmi
    with your parents | mit Ihren Eltern | avec vos parents | se svými rodiči
    with strangers | mit Fremden | avec des inconnus | s cizími lidmi
    with other people | mit anderen Menschen | avec d'autres personnes | s jinými lidmi
  # Present tense, in subordinate-clause order in German.
  habit: |
    use the internet | das Internet nutzen | utilisez Internet | používáte internet
    watch television | fernsehen | regardez la télévision | sledujete televizi
    listen to the radio | Radio hören | écoutez la radio | posloucháte rádio
    read a newspaper | eine Zeitung lesen | lisez un journal | čtete noviny
    do sport | Sport treiben | faites du sport | sportujete
    eat meat | Fleisch essen | mangez de la viande | jíte maso
    drink alcohol | Alkohol trinken | buvez de l'alcool | pijete alkohol
    travel by bus | mit dem Bus fahren | prenez le bus | jezdíte autobusem
    work from home | von zu Hause aus arbeiten | travaillez à domicile | pracujete z domova
    go to church | in die Kirche gehen | allez à l'église | chodíte do kostela
  frequency: |
    every day | jeden Tag | tous les jours | každý den
    almost every day | fast jeden Tag | presque tous les jours | téměř každý den
    several times a week | mehrmals pro Woche | plusieurs fois par semaine | několikrát týdně
    at least once a week | mindestens einmal pro Woche | au moins une fois par semaine | alespoň jednou týdně
    at least once a month | mindestens einmal im Monat | au moins une fois par mois | alespoň jednou měsíčně
    regularly | regelmäßig | régulièrement | pravidelně
    from time to time | ab und zu | de temps en temps | čas od času
  # Singular subject, feminine in Czech to agree with "měla".
  actor: |
    the government | die Regierung | le gouvernement | vláda
    the European Union | die Europäische Union | l'Union européenne | Evropská unie
    our country | unser Land | notre pays | naše země
    every municipality | jede Gemeinde | chaque commune | každá obec
    society | die Gesellschaft | la société | společnost
    the next government | die nächste Regierung | le prochain gouvernement | příští vláda
  # The same with a capital, to open a quotation.
  actor_quoted: |
    The government | Die Regierung | Le gouvernement | Vláda
    The European Union | Die Europäische Union | L'Union européenne | Evropská unie
    Our country | Unser Land | Notre pays | Naše země
    Every municipality | Jede Gemeinde | Chaque commune | Každá obec
    Society | Die Gesellschaft | La société | Společnost
  policy: |
    protect the environment | die Umwelt schützen | protéger l'environnement | chránit životní prostředí
    fight poverty | die Armut bekämpfen | combattre la pauvreté | bojovat proti chudobě
    support families | Familien unterstützen | soutenir les familles | podporovat rodiny
    build more housing | mehr Wohnungen bauen | construire plus de logements | stavět více bytů
    invest in education | in Bildung investieren | investir dans l'éducation | investovat do vzdělávání
    help refugees | Flüchtlingen helfen | aider les réfugiés | pomáhat uprchlíkům
    save energy | Energie sparen | économiser l'énergie | šetřit energií
    create new jobs | neue Arbeitsplätze schaffen | créer de nouveaux emplois | vytvářet nová pracovní místa
    promote culture | die Kultur fördern | promouvoir la culture | podporovat kulturu
    reduce inequality | die Ungleichheit verringern | réduire les inégalités | snižovat nerovnost
    respect minorities | Minderheiten respektieren | respecter les minorités | respektovat menšiny
    improve public transport | den öffentlichen Verkehr verbessern | améliorer les transports publics | zlepšit veřejnou dopravu
    take in more immigrants | mehr Zuwanderer aufnehmen | accueillir plus d'immigrés | přijímat více přistěhovalců
    prevent violence | Gewalt verhindern | prévenir la violence | předcházet násilí
  answer: |
    Yes | Ja | Oui | Ano
    No | Nein | Non | Ne
    Never | Nie | Jamais | Nikdy
    Very often | Sehr oft | Très souvent | Velmi často
    Don't know | Weiß nicht | Ne sait pas | Nevím
    Very important | Sehr wichtig | Très important | Velmi důležité
  number: |
    3 | 3 | 3 | 3
    4 | 4 | 4 | 4
    6 | 6 | 6 | 6
    8 | 8 | 8 | 8
    9 | 9 | 9 | 9
    12 | 12 | 12 | 12
    14 | 14 | 14 | 14
    17 | 17 | 17 | 17
    21 | 21 | 21 | 21
    25 | 25 | 25 | 25
    30 | 30 | 30 | 30
    36 | 36 | 36 | 36
    42 | 42 | 42 | 42
    48 | 48 | 48 | 48
  day: |
    on Monday | am Montag | lundi | v pondělí
    on Tuesday | am Dienstag | mardi | v úterý
    on Wednesday | am Mittwoch | mercredi | ve středu
    on Thursday | am Donnerstag | jeudi | ve čtvrtek
    on Friday | am Freitag | vendredi | v pátek
    on Saturday | am Samstag | samedi | v sobotu
    on Sunday | am Sonntag | dimanche | v neděli
    today | heute | aujourd'hui | dnes
    tomorrow | morgen | demain | zítra
    the day after tomorrow | übermorgen | après-demain | pozítří
    next Monday | nächsten Montag | lundi prochain | příští pondělí
    next Friday | nächsten Freitag | vendredi prochain | příští pátek
  clock: |
    at two o'clock | um zwei Uhr | à deux heures | ve dvě hodiny
    at three o'clock | um drei Uhr | à trois heures | ve tři hodiny
    at five o'clock | um fünf Uhr | à cinq heures | v pět hodin
    at eight o'clock | um acht Uhr | à huit heures | v osm hodin
    at ten o'clock | um zehn Uhr | à dix heures | v deset hodin
    at noon | um zwölf Uhr | à midi | v poledne
    at 9:30 | um 9:30 Uhr | à 9 h 30 | v 9:30
    before lunch | vor dem Mittagessen | avant le déjeuner | před obědem
    after dinner | nach dem Abendessen | après le dîner | po večeři
