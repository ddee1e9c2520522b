use crate::Item;

impl Item {
    /// One line of plain text that credits the picture's maker.
    pub fn credit(&self) -> String {
        let work = format!("\"{}\"", self.title.as_deref().unwrap_or(&self.id));
        let creator = self.creator.as_ref().map(|creator| format!("by {creator}"));
        let license = self.license.as_deref().unwrap_or("licence not stated");
        [Some(work), creator, Some(format!("({license})")), self.page_url.clone()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" ")
    }
}
