//! What the general photo sites' tags have in common.

/// Everyday subjects, spread widely so that one of them is near any objective. The broadest come first.
pub const STARTING_TAGS: &str = "nature, people, animal, city, food, water, street, sky, car, flower, bird, building, \
    beach, dog, cat, tree, mountain, boat, train, airplane, sport, kitchen, portrait, art, night, snow, sunset, park, \
    woman, man, child, horse, bicycle, motorcycle, bus, truck, bridge, road, river, lake, forest, field, garden, farm, \
    zoo, wildlife, fish, insect, butterfly, spider, snake, lizard, frog, monkey, bear, elephant, sheep, cow, duck, \
    underwater, fruit, vegetable, cake, pizza, bread, coffee, wine, bottle, restaurant, market, shop, house, room, \
    bed, chair, table, bathroom, window, door, lamp, clock, book, toy, computer, phone, camera, tool, machine, factory, \
    church, castle, tower, temple, ruins, statue, museum, painting, drawing, poster, map, sign, graffiti, pattern, \
    abstract, texture, macro, music, concert, guitar, dance, festival, wedding, costume, fashion, dress, hat, shoes, \
    jewelry, football, baseball, tennis, skiing, surfing, race, military, ship, harbor, airport, space, fire, desert, \
    waterfall, cloud, rain, autumn, winter, leaf, mushroom, rock, wood, glass, vintage, school, office, red, blue, \
    green, yellow, white, black";

/// Whether a tag is about the upload and not the picture: a machine tag such as `geo:lat=45`, a bare number, a camera
/// or an app.
pub fn is_housekeeping(tag: &str) -> bool {
    const UPLOADS: &str = "cc cc0 ccby creativecommons publicdomain explore explored geotagged instagramapp \
        squareformat iphoneography lightroom photoshop eos dslr";
    const MAKERS: [&str; 7] = ["flickr", "nikon", "nikkor", "canoneos", "fujifilm", "pentax", "lumix"];
    (tag.contains(':') && tag.contains('='))
        || tag.bytes().all(|byte| byte.is_ascii_digit())
        || MAKERS.iter().any(|maker| tag.starts_with(maker))
        || UPLOADS.split(' ').any(|word| word == tag)
}
