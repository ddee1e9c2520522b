use serde::{Deserialize, Serialize};

/// The shape of an upright picture.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Orientation {
    Landscape,
    Portrait,
    /// The sides differ by at most 2%, which allows for a thumbnail's rounding and a careless crop.
    Square,
}

impl Orientation {
    pub fn of((width, height): (u32, u32)) -> Self {
        if width.abs_diff(height) <= width.max(height) / 50 {
            Self::Square
        } else if width > height {
            Self::Landscape
        } else {
            Self::Portrait
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Orientation::{self, Landscape, Portrait, Square};

    #[test]
    fn a_picture_is_square_within_two_percent() {
        let sizes = [(32, 32), (33, 32), (1000, 980), (1000, 979), (980, 1000), (979, 1000)];
        assert_eq!(sizes.map(Orientation::of), [Square, Landscape, Square, Landscape, Square, Portrait]);
    }
}
