//! Turns merged values into typed settings. Serde's own messages speak of Rust's types and quote the value, which may
//! be a secret, so these say only what to write.

use std::fmt::Display;

use config::{Value, ValueKind};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};

#[derive(Debug)]
pub enum Mistake {
    /// With the names that are known in its place.
    UnknownName(&'static [&'static str]),
    Missing(&'static str),
    /// A value that its type does not take, with what to give instead.
    Wrong(String),
    /// In its type's own words.
    Explained(String),
}

impl Display for Mistake {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::UnknownName(known) => write!(f, "there is no such setting: choose {}", one_of(known)),
            Self::Missing(name) => write!(f, "a group of settings lacks its `{name}`"),
            Self::Wrong(wanted) => write!(f, "give {wanted}"),
            Self::Explained(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Mistake {}

impl de::Error for Mistake {
    fn custom<T: Display>(text: T) -> Self {
        Self::Explained(text.to_string())
    }

    fn invalid_type(_: Unexpected, wanted: &dyn Expected) -> Self {
        Self::Wrong(wanted.to_string())
    }

    fn invalid_value(_: Unexpected, wanted: &dyn Expected) -> Self {
        Self::Wrong(wanted.to_string())
    }

    fn unknown_field(_: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownName(known)
    }

    fn missing_field(name: &'static str) -> Self {
        Self::Missing(name)
    }
}

fn one_of(names: &[&str]) -> String {
    match names {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}

fn wrong<E>(wanted: impl Display) -> impl FnOnce(E) -> Mistake {
    move |_| Mistake::Wrong(wanted.to_string())
}

/// A variable's value is always text, so each type takes text that spells it.
pub struct Written(pub Value);

impl IntoDeserializer<'_, Mistake> for Written {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
            let number = self.0.into_int().map_err(wrong("a whole number"))?;
            let wanted = match number {
                ..0 => "a number that is not negative".to_owned(),
                0 => "a number above 0".to_owned(),
                _ => format!("a number up to {}", <$type>::MAX),
            };
            visitor.visit_i64::<Mistake>(number).map_err(wrong(wanted))
        }
    )*};
}

impl<'de> Deserializer<'de> for Written {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        match self.0.kind {
            ValueKind::Table(_) => self.deserialize_map(visitor),
            ValueKind::Array(_) => self.deserialize_seq(visitor),
            _ => self.deserialize_string(visitor),
        }
    }

    whole_numbers!(deserialize_u8 u8, deserialize_u16 u16, deserialize_u32 u32, deserialize_u64 u64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_bool(self.0.into_bool().map_err(wrong("true or false"))?)
    }

    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_f64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_f64(self.0.into_float().map_err(wrong("a number"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_string(self.0.into_string().map_err(wrong("one value, and not a list or a group"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mistake> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let values = self.0.into_array().map_err(wrong("a list in square brackets"))?;
        SeqDeserializer::new(values.into_iter().map(Self)).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value, Mistake> {
        self.deserialize_seq(visitor).map_err(wrong(format!("a list of {length} numbers")))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mistake> {
        let table = self.0.into_table().map_err(wrong("a name under it, since it is a group of settings"))?;
        visitor.visit_map(MapDeserializer::new(table.into_iter().map(|(name, value)| (name, Self(value)))))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        names: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        match self.0.kind {
            ValueKind::Table(_) => self.deserialize_map(visitor),
            _ => Err(Mistake::Wrong(format!("one of the settings under it: {}", one_of(names)))),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Mistake> {
        let letters = |text: &str| text.replace(['-', '_', ' '], "").to_lowercase();
        let written = letters(&self.0.into_string().unwrap_or_default());
        let choice =
            choices.iter().find(|choice| letters(choice) == written).ok_or(()).map_err(wrong(one_of(choices)))?;
        visitor.visit_enum((*choice).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 char bytes byte_buf unit unit_struct tuple_struct identifier ignored_any
    }
}
