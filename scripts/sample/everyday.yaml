# Informal talk (du / tu / ty). Written by a language model and not checked by native speakers.
# Each row is: English | German | French | Czech. Fillers are whole inflected phrases with one role per slot.

# Kept out of train and put first in test.
quickstart:
  - My sister is reading a book in the garden.
  - Do you have time on Monday?

# Same English as in survey.yaml, so only the domain tells how to address the listener.
shared_templates: |
  Do you have time {day}? | Hast du {day} Zeit? | As-tu le temps {day} ? | Máš {day} čas?
  Do you have time {day} {clock}? | Hast du {day} {clock} Zeit? | As-tu le temps {day} {clock} ? | Máš {day} {clock} čas?
  Are you at home {day} {clock}? | Bist du {day} {clock} zu Hause? | Es-tu à la maison {day} {clock} ? | Jsi {day} {clock} doma?

templates: |
  {person} is reading {text} {place}. | {person} liest {place} {text}. | {person} lit {text} {place}. | {person} čte {place} {text}.
  {person} is eating {food} {place}. | {person} isst {place} {food}. | {person} mange {food} {place}. | {person} jí {place} {food}.
  {person} is drinking {drink} {place}. | {person} trinkt {place} {drink}. | {person} boit {drink} {place}. | {person} pije {place} {drink}.
  {person} is waiting for you {place}. | {person} wartet {place} auf dich. | {person} t'attend {place}. | {person} na tebe čeká {place}.
  {person} is looking for {thing} {place}. | {person} sucht {place} {thing}. | {person} cherche {thing} {place}. | {person} hledá {place} {thing}.
  {person} is going {city} {day}. | {person} fährt {day} {city}. | {person} va {city} {day}. | {person} jede {day} {city}.
  {person} has to {chore} {day}. | {person} muss {day} {chore}. | {person} doit {chore} {day}. | {person} musí {day} {chore}.
  {person} doesn't want to {pastime}. | {person} will nicht {pastime}. | {person} ne veut pas {pastime}. | {person} nechce {pastime}.
  {person} always says: “{saying}” | {person} sagt immer: „{saying}“ | {person} dit toujours : « {saying} » | {person} vždycky říká: „{saying}“
  I think {person} is sleeping {place}. | Ich glaube, dass {person} {place} schläft. | Je crois que {person} dort {place}. | Myslím, že {person} spí {place}.
  Do you know why {person} is going {city}? | Weißt du, warum {person} {city} fährt? | Sais-tu pourquoi {person} va {city} ? | Víš, proč {person} jede {city}?
  Do you want to {pastime} {day}? | Willst du {day} {pastime}? | Veux-tu {pastime} {day} ? | Chceš {day} {pastime}?
  Can you please {chore} {day}? | Kannst du bitte {day} {chore}? | Peux-tu {chore} {day}, s'il te plaît ? | Můžeš prosím {day} {chore}?
  Are you going {outing} {company}? | Gehst du {company} {outing}? | Vas-tu {outing} {company} ? | Jdeš {company} {outing}?
  We are going {outing} {day}. | Wir gehen {day} {outing}. | Nous allons {outing} {day}. | {day} jdeme {outing}.
  I would like to {pastime} {company}. | Ich möchte {company} {pastime}. | J'aimerais {pastime} {company}. | Mám chuť {pastime} {company}.
  Sorry, I can't come {day}, I have to {chore}. | Tut mir leid, ich kann {day} nicht kommen, ich muss {chore}. | Pardon, je ne peux pas venir {day}, je dois {chore}. | Promiň, {day} nemůžu přijít, musím {chore}.
  The train {city} leaves {day} {clock}. | Der Zug {city} fährt {day} {clock} ab. | Le train qui va {city} part {day} {clock}. | Vlak {city} odjíždí {day} {clock}.
  A ticket {city} costs {number} euros. | Eine Fahrkarte {city} kostet {number} Euro. | Un billet pour aller {city} coûte {number} euros. | Jízdenka {city} stojí {number} eur.
  Please try to find {thing} {place}! | Versuch bitte, {thing} {place} zu finden! | Essaie de trouver {thing} {place}, s'il te plaît ! | Zkus prosím najít {thing} {place}!
  Would you like {food} and {drink}? | Möchtest du {food} und {drink}? | Veux-tu {food} et {drink} ? | Dáš si {food} a {drink}?
  If {weather}, we can {pastime}. | Wenn {weather}, können wir {pastime}. | Si jamais {weather}, nous pouvons {pastime}. | Jestli {weather}, můžeme {pastime}.
  Call me {day} {clock}! | Ruf mich {day} {clock} an! | Appelle-moi {day} {clock} ! | Zavolej mi {day} {clock}!
  {person} will be here in {number} minutes. | {person} ist in {number} Minuten hier. | {person} sera là dans {number} minutes. | {person} tu bude za {number} minut.
  When you go {outing}, don't forget {thing}! | Wenn du {outing} gehst, vergiss {thing} nicht! | Quand tu iras {outing}, n'oublie pas {thing} ! | Až půjdeš {outing}, nezapomeň {thing}!

slots:
  # Singular subject. None starts with a vowel in French, so "que" never elides.
  person: |
    my sister | meine Schwester | ma sœur | moje sestra
    my brother | mein Bruder | mon frère | můj bratr
    my mother | meine Mutter | ma mère | moje matka
    my father | mein Vater | mon père | můj otec
    your daughter | deine Tochter | ta fille | tvoje dcera
    your son | dein Sohn | ton fils | tvůj syn
    our neighbour | unser Nachbar | notre voisin | náš soused
    our grandmother | unsere Großmutter | notre grand-mère | naše babička
    my uncle | mein Onkel | mon oncle | můj strýc
    your aunt | deine Tante | ta tante | tvoje teta
    Martin | Martin | Martin | Martin
    Laura | Laura | Laura | Laura
    David | David | David | David
  place: |
    in the garden | im Garten | dans le jardin | na zahradě
    in the kitchen | in der Küche | dans la cuisine | v kuchyni
    in the living room | im Wohnzimmer | dans le salon | v obýváku
    in the bedroom | im Schlafzimmer | dans la chambre | v ložnici
    on the balcony | auf dem Balkon | sur le balcon | na balkoně
    in the park | im Park | dans le parc | v parku
    on the beach | am Strand | sur la plage | na pláži
    in the car | im Auto | dans la voiture | v autě
    at the hotel | im Hotel | à l'hôtel | v hotelu
    at the station | am Bahnhof | à la gare | na nádraží
    by the water | am Wasser | au bord de l'eau | u vody
  # text, food, drink and thing are direct objects.
  text: |
    a book | ein Buch | un livre | knihu
    a letter | einen Brief | une lettre | dopis
    a newspaper | eine Zeitung | un journal | noviny
    a magazine | eine Zeitschrift | un magazine | časopis
    a poem | ein Gedicht | un poème | báseň
    a novel | einen Roman | un roman | román
  food: |
    an apple | einen Apfel | une pomme | jablko
    a pear | eine Birne | une poire | hrušku
    a banana | eine Banane | une banane | banán
    soup | Suppe | de la soupe | polévku
    cheese | Käse | du fromage | sýr
    bread with butter | Brot mit Butter | du pain avec du beurre | chleba s máslem
    a piece of cake | ein Stück Kuchen | un morceau de gâteau | kousek dortu
    strawberries | Erdbeeren | des fraises | jahody
    a salad | einen Salat | une salade | salát
    pasta | Nudeln | des pâtes | těstoviny
    an ice cream | ein Eis | une glace | zmrzlinu
    an omelette | ein Omelett | une omelette | omeletu
  drink: |
    water | Wasser | de l'eau | vodu
    coffee | Kaffee | du café | kávu
    green tea | grünen Tee | du thé vert | zelený čaj
    milk | Milch | du lait | mléko
    a beer | ein Bier | une bière | pivo
    red wine | Rotwein | du vin rouge | červené víno
    orange juice | Orangensaft | du jus d'orange | pomerančový džus
    a hot chocolate | eine heiße Schokolade | un chocolat chaud | horkou čokoládu
    tea with lemon | Tee mit Zitrone | du thé au citron | čaj s citronem
  thing: |
    the keys | die Schlüssel | les clés | klíče
    the umbrella | den Regenschirm | le parapluie | deštník
    the phone | das Handy | le téléphone | telefon
    the money | das Geld | l'argent | peníze
    the blue bag | die blaue Tasche | le sac bleu | modrou tašku
    the black coat | den schwarzen Mantel | le manteau noir | černý kabát
    the red scarf | den roten Schal | l'écharpe rouge | červenou šálu
    the glasses | die Brille | les lunettes | brýle
    the present | das Geschenk | le cadeau | dárek
    the wallet | den Geldbeutel | le portefeuille | peněženku
    the gloves | die Handschuhe | les gants | rukavice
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
  city: |
    to Prague | nach Prag | à Prague | do Prahy
    to Berlin | nach Berlin | à Berlin | do Berlína
    to Paris | nach Paris | à Paris | do Paříže
    to London | nach London | à Londres | do Londýna
    to Vienna | nach Wien | à Vienne | do Vídně
    to Munich | nach München | à Munich | do Mnichova
    to Brno | nach Brünn | à Brno | do Brna
    to Geneva | nach Genf | à Genève | do Ženevy
    to Brussels | nach Brüssel | à Bruxelles | do Bruselu
    to Lyon | nach Lyon | à Lyon | do Lyonu
  outing: |
    to the cinema | ins Kino | au cinéma | do kina
    to the theatre | ins Theater | au théâtre | do divadla
    to the museum | ins Museum | au musée | do muzea
    to the market | auf den Markt | au marché | na trh
    to the library | in die Bibliothek | à la bibliothèque | do knihovny
    to the restaurant | ins Restaurant | au restaurant | do restaurace
    to the concert | ins Konzert | au concert | na koncert
    to the zoo | in den Zoo | au zoo | do zoo
    to the opera | in die Oper | à l'opéra | na operu
    to the post office | zur Post | à la poste | na poštu
  company: |
    with my sister | mit meiner Schwester | avec ma sœur | s mojí sestrou
    with my brother | mit meinem Bruder | avec mon frère | s mým bratrem
    with the children | mit den Kindern | avec les enfants | s dětmi
    with friends | mit Freunden | avec des amis | s přáteli
    with the neighbours | mit den Nachbarn | avec les voisins | se sousedy
    with the whole family | mit der ganzen Familie | avec toute la famille | s celou rodinou
    with him | mit ihm | avec lui | s ním
    with her | mit ihr | avec elle | s ní
    with Martin | mit Martin | avec Martin | s Martinem
    with Laura | mit Laura | avec Laura | s Laurou
  # chore and pastime are infinitives after a modal verb; none is reflexive, so any subject fits.
  chore: |
    wash the dishes | das Geschirr spülen | faire la vaisselle | umýt nádobí
    tidy the kitchen | die Küche aufräumen | ranger la cuisine | uklidit kuchyň
    water the flowers | die Blumen gießen | arroser les fleurs | zalít květiny
    repair the bike | das Fahrrad reparieren | réparer le vélo | opravit kolo
    walk the dog | den Hund ausführen | promener le chien | vyvenčit psa
    feed the cat | die Katze füttern | nourrir le chat | nakrmit kočku
    cook dinner | das Abendessen kochen | préparer le dîner | uvařit večeři
    clean the windows | die Fenster putzen | nettoyer les fenêtres | umýt okna
    call the doctor | den Arzt anrufen | appeler le médecin | zavolat lékaři
    write a letter | einen Brief schreiben | écrire une lettre | napsat dopis
    buy a book | ein Buch kaufen | acheter un livre | koupit knihu
  pastime: |
    play tennis | Tennis spielen | jouer au tennis | hrát tenis
    play chess | Schach spielen | jouer aux échecs | hrát šachy
    play cards | Karten spielen | jouer aux cartes | hrát karty
    go swimming | schwimmen gehen | aller nager | jít plavat
    go dancing | tanzen gehen | aller danser | jít tančit
    go for a walk | spazieren gehen | faire une promenade | jít na procházku
    stay at home | zu Hause bleiben | rester à la maison | zůstat doma
    listen to music | Musik hören | écouter de la musique | poslouchat hudbu
    go to the mountains | in die Berge fahren | aller à la montagne | jet na hory
    work in the garden | im Garten arbeiten | travailler dans le jardin | pracovat na zahradě
    go shopping | einkaufen gehen | faire les magasins | jít nakupovat
  weather: |
    it rains | es regnet | il pleut | bude pršet
    it doesn't rain | es nicht regnet | il ne pleut pas | nebude pršet
    it snows | es schneit | il neige | bude sněžit
    it is cold | es kalt ist | il fait froid | bude zima
    it is warm | es warm ist | il fait chaud | bude teplo
    the sun shines | die Sonne scheint | le soleil brille | bude svítit slunce
    the weather is nice | das Wetter schön ist | il fait beau | bude hezky
  saying: |
    Don't worry! | Mach dir keine Sorgen! | Ne t'inquiète pas ! | Nedělej si starosti!
    Hurry up! | Beeil dich! | Dépêche-toi ! | Pospěš si!
    Life is beautiful. | Das Leben ist schön. | La vie est belle. | Život je krásný.
    You are right. | Du hast recht. | Tu as raison. | Máš pravdu.
    I am hungry. | Ich habe Hunger. | J'ai faim. | Mám hlad.
    Close the door! | Mach die Tür zu! | Ferme la porte ! | Zavři dveře!
    That is too expensive. | Das ist zu teuer. | C'est trop cher. | To je moc drahé.
    Why not? | Warum nicht? | Pourquoi pas ? | Proč ne?
  # All take the genitive plural in Czech.
  number: |
    10 | 10 | 10 | 10
    12 | 12 | 12 | 12
    15 | 15 | 15 | 15
    20 | 20 | 20 | 20
    25 | 25 | 25 | 25
    30 | 30 | 30 | 30
    40 | 40 | 40 | 40
    45 | 45 | 45 | 45
    50 | 50 | 50 | 50
    90 | 90 | 90 | 90
