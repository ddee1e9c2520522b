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

/// How alike the detail of copies is. Different pages of one book reach 0.4, and different photos 0.25.
const LIKENESS_OF_COPIES: f32 = 0.8;
/// Trimming moves detail between the cells, so less of it is found again.
const LIKENESS_WHEN_TRIMMED: f32 = 0.58;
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
        bytes.extend(Detail::encode(&brightness));
        bytes.extend(unconverted.into_iter().flat_map(|rgb| Coarse::encode(rgb, size).0));
        Self(bytes)
    }

    /// Whether the two are copies of one picture.
    pub fn matches(&self, other: &Self) -> bool {
        self.coarse_pairs(other).any(|(own, others)| {
            let is_plain = |detail: Detail| detail.is_negligible_beside(own.contrast());
            own.matches(others, CLIPPING)
                && match self.detail().zip(other.detail()) {
                    Some((a, b)) if a.likeness(b, Trim::NONE) >= LIKENESS_OF_COPIES => true,
                    details => details.is_none_or(|(a, b)| is_plain(a) && is_plain(b)) && own.matches(others, 0.0),
                }
        })
    }

    /// Whether they are copies, of which one may have lost up to about 5% at each edge.
    pub fn matches_trimmed(&self, other: &Self) -> bool {
        let is_cut_from = |whole: &Self, part: &Self| {
            let Some((whole_detail, part_detail)) = whole.detail().zip(part.detail()) else { return false };
            whole.coarse_pairs(part).filter(|(whole, part)| whole.may_hold(*part)).any(|(whole, part)| {
                // Two versions of one drawing fit best as they are, and so get none of the allowance for trimming.
                let untrimmed = whole_detail.likeness(part_detail, Trim::NONE);
                let fits = |trim| whole_detail.likeness(part_detail, trim) > LIKENESS_WHEN_TRIMMED.max(untrimmed);
                untrimmed >= LIKENESS_WHEN_TRIMMED && whole.matches(part, 0.0)
                    || Trim::all().any(|trim| whole.matches_trimmed(part, trim) && fits(trim))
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
