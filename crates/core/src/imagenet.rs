/// The 1,000 ImageNet classes in order, each a list of names parted by commas. The names are WordNet's (Princeton
/// University), with four first names changed so that no two classes share one.
pub fn imagenet_classes() -> impl Iterator<Item = &'static str> {
    include_str!("imagenet_classes.txt").lines()
}
