//! Which files are pictures, and in what format.

use image::ImageFormat;
use tiara_core::{Cause, Failure};

use crate::decode::heic;

pub(crate) const RAW_FILES: &str = "a camera's raw files are not read: export them as JPEG or TIFF";
const OTHER_FORMATS: &str = "this format is not read: convert it to JPEG or PNG";

const READ: &str = "jpg jpeg jpe jfif mpo png apng gif webp bmp tif tiff avif";
const HEIC: &str = "heic heif hif";
const RAW: &str =
    "3fr arw cr2 cr3 crw dcr dng erf fff iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f";
const OTHER: &str = "jxl jp2 j2k jxr psd psb xcf svg eps ico tga pcx exr hdr dds qoi pbm pgm ppm pnm dcm";

fn ends_in(name: &str, extensions: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, found)| extensions.split(' ').any(|known| known.eq_ignore_ascii_case(found)))
}

/// Whether a file looks like a picture by its name. It may be one that cannot be read.
pub fn is_picture_name(name: &str) -> bool {
    [READ, HEIC, RAW, OTHER].iter().any(|extensions| ends_in(name, extensions))
}

/// Whether a file or folder is the system's own. The Finder and Synology's file servers keep thumbnails in these.
pub fn is_hidden_name(name: &str) -> bool {
    name.starts_with('.') || ["__MACOSX", "@eaDir", "#recycle", "$RECYCLE.BIN"].contains(&name)
}

/// The cause and the remedy, if pictures with a name like this cannot be read here.
pub fn unsupported_by_name(name: &str) -> Option<&'static str> {
    match name {
        _ if ends_in(name, READ) => None,
        _ if ends_in(name, RAW) => Some(RAW_FILES),
        _ if ends_in(name, OTHER) => Some(OTHER_FORMATS),
        _ if ends_in(name, HEIC) => heic::library().err(),
        _ => None,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Jpeg,
    Tiff,
    Avif,
    Heic,
    /// PNG, GIF, WebP or BMP.
    Other(ImageFormat),
}

/// The file extension that suits these bytes, judged by their start alone.
pub fn sniff(bytes: &[u8]) -> Result<&'static str, Failure> {
    Ok(match Format::of(bytes)? {
        Format::Jpeg => "jpg",
        Format::Tiff => "tif",
        Format::Avif => "avif",
        Format::Heic => "heic",
        Format::Other(format) => format.extensions_str()[0],
    })
}

impl Format {
    pub fn of(bytes: &[u8]) -> Result<Self, Failure> {
        use ImageFormat::{Bmp, Gif, Jpeg, Png, Tiff, WebP};
        let unsupported = |why| Err(Failure::new(Cause::UnsupportedFormat, why));
        let no_picture = |why| Err(Failure::new(Cause::NotAnImage, why));
        let has_brand = |wanted: &[&[u8; 4]]| brands(bytes).iter().any(|brand| wanted.contains(&brand));
        let starts_with = |marks: &[&[u8]]| marks.iter().any(|mark| bytes.starts_with(mark));
        let start = || String::from_utf8_lossy(&bytes[..bytes.len().min(512)]).to_lowercase();
        match image::guess_format(bytes) {
            Ok(Jpeg) => Ok(Self::Jpeg),
            Ok(format @ (Png | Gif | WebP | Bmp)) => Ok(Self::Other(format)),
            Ok(Tiff) => Ok(Self::Tiff),
            _ if starts_with(&[b"II+\0", b"MM\0+"]) => Ok(Self::Tiff),
            _ if has_brand(&[b"avif", b"avis"]) => Ok(Self::Avif),
            _ if has_brand(&[b"heic", b"heix", b"hevc", b"mif1", b"msf1"]) => Ok(Self::Heic),
            _ if has_brand(&[b"crx "]) || starts_with(&[b"FUJIFILM", b"IIRO", b"IIRS", b"IIU\0"]) => {
                unsupported(RAW_FILES)
            }
            _ if bytes.is_empty() => no_picture("the file is empty"),
            _ if start().contains("<html") || start().contains("<!doctype html") => no_picture("this is a web page"),
            _ if start().contains("<svg") => unsupported("SVG is not read: convert it to JPEG or PNG"),
            Ok(_) => unsupported(OTHER_FORMATS),
            _ => no_picture("this is no JPEG, PNG, GIF, WebP, BMP, TIFF, AVIF or HEIC file"),
        }
    }
}

/// The formats that a file of the MP4 family says that it follows.
fn brands(bytes: &[u8]) -> &[[u8; 4]] {
    match bytes.as_chunks().0 {
        [length, [b'f', b't', b'y', b'p'], brands @ ..] => {
            &brands[..brands.len().min((u32::from_be_bytes(*length) as usize / 4).saturating_sub(2))]
        }
        _ => &[],
    }
}
