//! HEIC, through the system's libheif. It is loaded at run time, because HEVC's patents keep decoders out of builds.

#![allow(unsafe_code, reason = "libheif is a C library")]

use std::ffi::{CStr, OsString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use image::metadata::Orientation;
use image::{DynamicImage, RgbImage, RgbaImage};
use libloading::Library;
use tiara_core::{Cause, Failure};

use super::{Stored, reserve};
use crate::colour::Profile;

const MISSING: &str = "HEIC needs libheif: install it (apt install libheif1, or brew install libheif) or set \
                       LIBHEIF_PATH to its file";
const NAMES: [&str; 6] = [
    "libheif.so.1",
    "libheif.1.dylib",
    "/opt/homebrew/lib/libheif.1.dylib",
    "/usr/local/lib/libheif.1.dylib",
    "heif.dll",
    "libheif.dll",
];

// From heif.h.
const COLORSPACE_RGB: c_int = 1;
const CHROMA_RGB: c_int = 10;
const CHROMA_RGBA: c_int = 11;
const CHANNEL_INTERLEAVED: c_int = 10;

type Object = *mut c_void;

#[repr(C)]
struct Status {
    code: c_int,
    subcode: c_int,
    message: *const c_char,
}

/// The start of `heif_color_profile_nclx`.
#[repr(C)]
struct CodedColours {
    version: u8,
    primaries: c_int,
    transfer: c_int,
}

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $output:ty)?;)*) => {
        pub(crate) struct Functions {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $output)?,)*
            _library: Library,
        }

        impl Functions {
            fn load(name: OsString) -> Option<Self> {
                // SAFETY: libheif has no constraints on being loaded, and these are its functions' types in heif.h.
                unsafe {
                    let library = Library::new(name).ok()?;
                    Some(Self { $($name: *library.get(stringify!($name)).ok()?,)* _library: library })
                }
            }
        }
    };
}

functions! {
    heif_init(*const c_void) -> Status;
    heif_context_alloc() -> Object;
    heif_context_free(Object);
    heif_context_read_from_memory_without_copy(Object, *const u8, usize, *const c_void) -> Status;
    heif_context_get_primary_image_handle(Object, *mut Object) -> Status;
    heif_image_handle_release(Object);
    heif_image_handle_get_width(Object) -> c_int;
    heif_image_handle_get_height(Object) -> c_int;
    heif_image_handle_has_alpha_channel(Object) -> c_int;
    heif_image_handle_get_raw_color_profile_size(Object) -> usize;
    heif_image_handle_get_raw_color_profile(Object, *mut u8) -> Status;
    heif_image_handle_get_nclx_color_profile(Object, *mut Object) -> Status;
    heif_nclx_color_profile_free(Object);
    heif_decode_image(Object, *mut Object, c_int, c_int, *const c_void) -> Status;
    heif_image_release(Object);
    heif_image_get_width(Object, c_int) -> c_int;
    heif_image_get_height(Object, c_int) -> c_int;
    heif_image_get_plane_readonly(Object, c_int, *mut c_int) -> *const u8;
}

/// An error is the cause and the remedy.
pub(crate) fn library() -> Result<&'static Functions, &'static str> {
    static LOADED: LazyLock<Option<Functions>> = LazyLock::new(|| {
        let chosen = std::env::var_os("LIBHEIF_PATH").filter(|path| !path.is_empty());
        let names = chosen.map_or_else(|| NAMES.map(OsString::from).into(), |path| vec![path]);
        let functions = names.into_iter().find_map(Functions::load)?;
        // SAFETY: null asks for the defaults. It loads the decoders, and `decode` reports one that is missing.
        unsafe { (functions.heif_init)(null()) };
        Some(functions)
    });
    LOADED.as_ref().ok_or(MISSING)
}

/// Something that libheif made, with the function that frees it.
struct Owned(Object, unsafe extern "C" fn(Object));

impl Drop for Owned {
    fn drop(&mut self) {
        if !self.0.is_null() {
            // SAFETY: it came from libheif, and nothing else frees it.
            unsafe { (self.1)(self.0) }
        }
    }
}

impl Status {
    fn check(self) -> Result<(), Failure> {
        const UNSUPPORTED_FEATURE: c_int = 4;
        const OUT_OF_MEMORY: c_int = 6;
        const NO_PLUGIN: c_int = 11;
        const END_OF_DATA: c_int = 100;
        // SAFETY: a status always holds a C string, which lasts until the next call on its context.
        let message = || unsafe { CStr::from_ptr(self.message) }.to_string_lossy();
        Err(match (self.code, self.subcode) {
            (0, _) => return Ok(()),
            (UNSUPPORTED_FEATURE | NO_PLUGIN, _) => Failure::new(
                Cause::UnsupportedFormat,
                format!("{}: install libheif's HEVC decoder (apt install libheif-plugin-libde265)", message()),
            ),
            (OUT_OF_MEMORY, _) => Failure::new(Cause::TooLarge, message()),
            (_, END_OF_DATA) => Failure::new(Cause::Truncated, message()),
            _ => Failure::new(Cause::Corrupt, message()),
        })
    }
}

pub(super) fn decode(bytes: &[u8]) -> Result<Stored, Failure> {
    let heif = library().map_err(|why| Failure::new(Cause::UnsupportedFormat, why))?;
    let no_pixels = || Failure::new(Cause::Corrupt, "libheif gave no pixels");
    // SAFETY: each object is checked before it is used, and is dropped before the one that it came from and before
    // `bytes`. Each row that is read lies within the plane, by the sizes that libheif gives for it.
    unsafe {
        let context = Owned((heif.heif_context_alloc)(), heif.heif_context_free);
        (heif.heif_context_read_from_memory_without_copy)(context.0, bytes.as_ptr(), bytes.len(), null()).check()?;
        let mut handle = Owned(null_mut(), heif.heif_image_handle_release);
        (heif.heif_context_get_primary_image_handle)(context.0, &mut handle.0).check()?;
        let declared = [heif.heif_image_handle_get_width, heif.heif_image_handle_get_height];
        let reservation = reserve(declared.map(|edge| edge(handle.0).cast_unsigned()).into(), 4)?;

        let has_alpha = (heif.heif_image_handle_has_alpha_channel)(handle.0) != 0;
        let (chroma, channels) = if has_alpha { (CHROMA_RGBA, 4) } else { (CHROMA_RGB, 3) };
        let mut decoded = Owned(null_mut(), heif.heif_image_release);
        (heif.heif_decode_image)(handle.0, &mut decoded.0, COLORSPACE_RGB, chroma, null()).check()?;
        let edges = [heif.heif_image_get_width, heif.heif_image_get_height];
        let [width, height] = edges.map(|edge| u32::try_from(edge(decoded.0, CHANNEL_INTERLEAVED)).unwrap_or(0));
        let mut stride = 0;
        let plane = (heif.heif_image_get_plane_readonly)(decoded.0, CHANNEL_INTERLEAVED, &mut stride);
        let row_bytes = width as usize * channels;
        let stride = usize::try_from(stride).ok().filter(|&stride| stride >= row_bytes && !plane.is_null());
        let stride = stride.ok_or_else(no_pixels)?;
        let rows = (0..height as usize).map(|y| std::slice::from_raw_parts(plane.add(y * stride), row_bytes));
        let samples = rows.collect::<Vec<_>>().concat();
        let image = match has_alpha {
            true => RgbaImage::from_raw(width, height, samples).map(DynamicImage::from),
            false => RgbImage::from_raw(width, height, samples).map(DynamicImage::from),
        };
        // libheif has turned and mirrored it already.
        let orientation = Orientation::NoTransforms;
        Ok(Stored { image: image.ok_or_else(no_pixels)?, orientation, profile: profile(heif, &handle), reservation })
    }
}

fn profile(heif: &Functions, handle: &Owned) -> Option<Profile> {
    // SAFETY: the handle is live, the buffer has the size that libheif asked for, and success fills in the pointer.
    unsafe {
        let mut icc = vec![0; (heif.heif_image_handle_get_raw_color_profile_size)(handle.0)];
        if !icc.is_empty() {
            (heif.heif_image_handle_get_raw_color_profile)(handle.0, icc.as_mut_ptr()).check().ok()?;
            return Some(Profile::Icc(icc));
        }
        let mut coded = Owned(null_mut(), heif.heif_nclx_color_profile_free);
        (heif.heif_image_handle_get_nclx_color_profile)(handle.0, &mut coded.0).check().ok()?;
        let coded = coded.0.cast::<CodedColours>().as_ref()?;
        Some(Profile::Coded { primaries: coded.primaries as u16, transfer: coded.transfer as u16 })
    }
}
