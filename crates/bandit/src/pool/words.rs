//! Everyday words for what pictures show. They shape the prior, and are tried on sites where any word may be asked for.

/// Subjects that most collections of pictures have plenty of, roughly the commonest first.
const BROAD: &str = "people water animal sky food tree building street flower white car computer bird sport \
    house dog beach music boat sign kitchen mountain toy tool art cat train fruit snow woman man child city fish \
    plant table book horse plane grass road room night bridge garden insect office clothing furniture game map flag \
    drink ball clock phone bicycle window rock forest face red blue green black yellow";

/// Narrower subjects, for once the scores point their way.
const NARROW: &str = "bear elephant lion tiger zebra giraffe monkey deer fox wolf rabbit squirrel mouse cow sheep \
    goat pig camel kitten puppy mammal wildlife pet zoo farm duck goose swan owl eagle parrot penguin gull chicken \
    feather nest reptile snake lizard turtle frog crocodile dinosaur butterfly bee spider beetle bug snail crab shark \
    whale dolphin coral shell underwater \
    leaf rose mushroom cactus palm branch bush field meadow hill valley desert sand cliff cave canyon island coast \
    ocean sea wave lake river waterfall pond ice cloud sunset sun moon star rain fog fire smoke landscape winter \
    apple banana orange lemon strawberry grape tomato carrot vegetable salad bread cake dessert chocolate cheese egg \
    meat pizza sandwich soup rice breakfast dinner coffee tea wine beer bottle cup glass bowl plate pot knife spoon \
    restaurant market shop \
    church castle tower temple palace ruins statue fountain monument museum library school barn roof door wall fence \
    gate stairs arch lighthouse harbor park village architecture factory station airport tent \
    bedroom bathroom chair sofa bed desk shelf lamp candle mirror curtain carpet pillow towel sink toilet oven \
    refrigerator vase basket box bag suitcase umbrella \
    truck bus motorcycle tractor ship airplane helicopter rocket balloon wheel engine vehicle transport traffic \
    railway \
    laptop keyboard screen television camera radio machine robot electronics watch key lock hammer scissors pen \
    pencil paper money coin weapon gun sword rope chain metal wood stone \
    baby boy girl family crowd portrait hand eye hair soldier police doctor wedding party dance concert guitar piano \
    drum dress shirt suit jacket uniform costume hat helmet mask shoe glasses jewelry \
    football soccer baseball basketball tennis golf skiing surfing swimming running fishing racing skateboard kite \
    doll puzzle card gift christmas holiday \
    painting drawing cartoon logo icon symbol arrow text pattern texture shape circle heart light shadow colorful \
    pink purple brown gold";

/// The words that people use most when they tag or describe everyday photos. A prompt has many near-synonyms, and its
/// search has few calls to spare for the rare ones.
const FREQUENT: &str = "person people man men woman women boy girl child children kid kids baby young group couple \
    crowd player family lady head face hand shirt hat suit tie dress glasses uniform jacket helmet bag backpack \
    umbrella luggage dog cat horse horses bird birds cow cows sheep elephant giraffe bear animal animals dogs cats \
    car cars truck bus train airplane plane jet boat boats bicycle bike motorcycle traffic road street sidewalk \
    tracks station airport runway parking city building buildings house tower clock bridge fence wall window door \
    sign pole light lights bench park water ocean beach sand wave lake river sky snow mountain hill field grass tree \
    trees forest flowers rock dirt night day sunny rain room kitchen bathroom bed couch chair table desk counter \
    floor mirror sink computer laptop keyboard phone television book camera toy food plate pizza cake sandwich fruit \
    vegetables wine glass bottle bowl restaurant ball game baseball tennis soccer court skateboard surfboard frisbee \
    kite ski skis white black red blue green yellow brown orange pink colorful wooden old large small sitting \
    standing walking riding flying playing eating sleeping running jumping holding wearing smiling driving parked";

/// Each word with how common it is thought to be, from 0.3 to 2.
pub fn subjects() -> impl Iterator<Item = (&'static str, f32)> {
    let broad = BROAD.split(' ').enumerate().map(|(rank, word)| (word, 1.0 + 1.0 / (1.0 + rank as f32 / 8.0)));
    broad.chain(NARROW.split(' ').map(|word| (word, 0.3)))
}

/// The words for a prompt's search, with their parts in how common they are thought to be. Some come twice.
pub fn for_prompts() -> impl Iterator<Item = (&'static str, f32)> {
    subjects().map(|(word, _)| (word, 1.7)).chain(FREQUENT.split(' ').map(|word| (word, 1.5)))
}
