//! The XMP and IPTC records in a picture's file, read without its pixels.

use std::io::{BufRead, Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};

use image::{ImageDecoder, ImageReader};
use memchr::memmem;
use tiff::tags::Tag;
use zune_jpeg::JpegDecoder;

use crate::decode::jpeg;
use crate::format::Format;

const TIFF_XMP: Tag = Tag::Unknown(700);
const TIFF_IPTC: Tag = Tag::Unknown(33723);
/// How much of each end of an AVIF or HEIC file is searched for its XMP packet.
const SEARCHED_BYTES: u64 = 256 << 10;

/// Each is empty where the file has none, or is broken.
#[derive(Default)]
pub struct Embedded {
    pub xmp: Vec<u8>,
    /// IPTC's data sets, without the Photoshop resource around them.
    pub iptc: Vec<u8>,
}

impl Embedded {
    pub fn read(file: impl BufRead + Seek) -> Self {
        catch_unwind(AssertUnwindSafe(|| read(file))).ok().flatten().unwrap_or_default()
    }
}

fn read(mut file: impl BufRead + Seek) -> Option<Embedded> {
    let (xmp, iptc) = match Format::of(file.fill_buf().ok()?).ok()? {
        Format::Jpeg => {
            let mut decoder = JpegDecoder::new_with_options(file, jpeg::lenient());
            decoder.decode_headers().ok()?;
            (decoder.xmp().cloned(), decoder.iptc().and_then(|resources| iptc_resource(resources)))
        }
        Format::Tiff => {
            let mut decoder = tiff::decoder::Decoder::new(file).ok()?;
            let xmp = decoder.get_tag_u8_vec(TIFF_XMP).ok();
            // Photoshop stores these bytes as 32-bit numbers.
            let iptc = decoder.get_tag_u8_vec(TIFF_IPTC).ok().or_else(|| {
                let is_big_endian = decoder.byte_order() == tiff::tags::ByteOrder::BigEndian;
                let bytes = if is_big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
                Some(decoder.get_tag_u32_vec(TIFF_IPTC).ok()?.into_iter().flat_map(bytes).collect())
            });
            (xmp, iptc)
        }
        Format::Avif | Format::Heic => {
            let last = file.seek(SeekFrom::End(0)).ok()?.saturating_sub(SEARCHED_BYTES);
            ([0, last].into_iter().find_map(|start| xmp_packet(&mut file, start)), None)
        }
        Format::Other(format) => {
            (ImageReader::with_format(file, format).into_decoder().ok()?.xmp_metadata().ok()?, None)
        }
    };
    Some(Embedded { xmp: xmp.unwrap_or_default(), iptc: iptc.unwrap_or_default() })
}

/// A Photoshop resource is a mark, a number, a name that is padded to an even length, a length and a value.
fn iptc_resource(resources: &[u8]) -> Option<Vec<u8>> {
    const MARK: &[u8] = b"8BIM\x04\x04";
    let named = &resources[memmem::find(resources, MARK)? + MARK.len()..];
    let (length, value) = named.get((usize::from(*named.first()?) + 1).next_multiple_of(2)..)?.split_first_chunk()?;
    Some(value.get(..u32::from_be_bytes(*length) as usize)?.into())
}

/// A packet is made to be found without knowing the format around it. A phone's photo has others for its depth map
/// and its gain map, which hold no keywords.
fn xmp_packet(file: &mut (impl Read + Seek), start: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start)).and_then(|_| file.take(SEARCHED_BYTES).read_to_end(&mut bytes)).ok()?;
    let packet = |from: usize| Some(&bytes[from..from + memmem::find(&bytes[from..], b"</rdf:RDF>")?]);
    let mut packets = memmem::find_iter(&bytes, b"<rdf:RDF").filter_map(packet);
    packets.find(|packet| memmem::find(packet, b"<rdf:li").is_some()).map(Into::into)
}
