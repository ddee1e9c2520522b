use serde_json::Value;
use tiara_core::{Cause, ItemId};

/// Reads a reply's fields by name, whichever of string and number the site uses for them today.
pub trait Fields {
    /// `None` if it is missing or empty.
    fn text(&self, name: &str) -> Option<String>;
    fn number(&self, name: &str) -> Option<u64>;
    /// Empty if it is missing.
    fn list(&self, name: &str) -> &[Value];

    fn size(&self, width: &str, height: &str) -> Option<(u32, u32)> {
        Some((self.number(width)?.try_into().ok()?, self.number(height)?.try_into().ok()?))
    }

    fn id(&self, name: &str) -> Result<ItemId, Cause> {
        self.text(name).map(Into::into).ok_or(Cause::Unreadable)
    }
}

impl Fields for Value {
    fn text(&self, name: &str) -> Option<String> {
        match &self[name] {
            Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        }
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.text(name)?.parse().ok()
    }

    fn list(&self, name: &str) -> &[Value] {
        self[name].as_array().map_or(&[], Vec::as_slice)
    }
}
