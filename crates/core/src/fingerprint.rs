//! Tells copies of a picture from other pictures.

mod coarse;
mod detail;
mod grid;
mod set;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use self::coarse::Coarse;
use self::detail::Detail;
use self::grid::Trim;
pub use self::set::FingerprintSet;

/// Resizing and JPEG overshoot at sharp edges. White paper cannot, so a copy of a page is this many levels darker.
const CLIPPING: f32 = 2.0;

/// A summary of how a picture looks, which resizing and recompression barely change.
///
/// Its bytes are a coarse view, then the fine detail, and then for a picture with a colour profile the coarse view
/// of its unconverted colours. Those stored by version 0.1 end after the first. The default matches nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Fingerprint(pub Vec<u8>);

impl Fingerprint {
    /// The width and height of the miniature.
    pub const SIDE: u32 = 96;

    /// From the whole picture reduced to `SIDE` by `SIDE` RGB pixels, the same before any conversion of its colours,
    /// and its real width and height.
    pub fn of_miniature(rgb: &[u8], unconverted: Option<&[u8]>, size: (u32, u32)) -> Self {
        let (mut bytes, brightness) = Coarse::encode(rgb, size);
        bytes.extend(Detail::encode(&brightness, size));
        bytes.extend(unconverted.into_iter().flat_map(|rgb| Coarse::encode(rgb, size).0));
        Self(bytes)
    }

    /// Whether the two are copies of one picture.
    pub fn matches(&self, other: &Self) -> bool {
        self.coarse_pairs(other).any(|(own, others)| {
            own.matches(others, CLIPPING)
                && match self.detail().zip(other.detail()) {
                    Some((a, b)) if a.matches(b) => true,
                    details => details.is_none_or(|(a, b)| a.is_plain() && b.is_plain()) && own.matches(others, 0.0),
                }
        })
    }

    /// Whether they are copies, of which one may have lost up to about 5% at each edge.
    pub fn matches_trimmed(&self, other: &Self) -> bool {
        let is_cut_from = |whole: &Self, part: &Self| {
            let Some((whole_detail, part_detail)) = whole.detail().zip(part.detail()) else { return false };
            whole.coarse_pairs(part).filter(|(whole, part)| whole.may_hold(*part)).any(|(whole, part)| {
                let is_possible = |trim| match trim {
                    Trim::NONE => whole.matches(part, 0.0),
                    _ => whole.matches_trimmed(part, trim),
                };
                whole_detail.holds(part_detail, is_possible)
            })
        };
        self.matches(other) || is_cut_from(self, other) || is_cut_from(other, self)
    }

    fn coarse_views(&self) -> impl Iterator<Item = Coarse<'_>> {
        [0, Coarse::BYTES + Detail::BYTES].into_iter().filter_map(|start| Coarse::read(self.0.get(start..)?))
    }

    fn coarse_pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Coarse<'a>, Coarse<'a>)> {
        self.coarse_views().flat_map(|own| other.coarse_views().map(move |others| (own, others)))
    }

    fn detail(&self) -> Option<Detail<'_>> {
        Detail::read(self.0.get(Coarse::BYTES..)?)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        STANDARD.encode(fingerprint.0)
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        STANDARD.decode(text).map(Self)
    }
}
