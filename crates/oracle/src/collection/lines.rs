//! A manifest's bytes as UTF-8 lines of bounded length that end in `\n`, so that line numbers match an editor's.

use std::io::{self, BufRead, BufReader, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const MAX_LINE_BYTES: usize = 1 << 20;
/// How much of a file's text beyond ASCII its encoding is guessed from.
const SAMPLE_BYTES: usize = 1 << 20;
pub const NOT_UTF8: &str = "this is not UTF-8 text: save the file as UTF-8 (in a spreadsheet, \"CSV UTF-8\")";

/// `None` for UTF-8, and for a file whose byte-order mark says what it is.
pub fn guess_encoding(bytes: impl Read) -> io::Result<Option<&'static Encoding>> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut lines = BufReader::new(decoded(bytes, None));
    let mut line = Vec::new();
    let mut sampled = 0;
    while sampled < SAMPLE_BYTES && lines.by_ref().take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut line)? > 0 {
        if !line.is_ascii() {
            detector.feed(&line, false);
            sampled += line.len();
        }
        // The file will be refused at this line.
        if line.len() == MAX_LINE_BYTES && !line.contains(&b'\r') {
            break;
        }
        line.clear();
    }
    detector.feed(&[], sampled < SAMPLE_BYTES);
    Ok(Some(detector.guess(None, Utf8Detection::Allow)).filter(|&encoding| encoding != UTF_8))
}

pub fn decoded(bytes: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(bytes)
}

/// A short file's text, in whatever encoding it has.
pub fn text_of(bytes: &[u8]) -> io::Result<String> {
    io::read_to_string(decoded(bytes, guess_encoding(bytes)?))
}

pub fn lines(text: impl Read) -> impl BufRead {
    BufReader::with_capacity(1 << 16, LineFeeds { text, after_return: false, line: 1, line_bytes: 0 })
}

struct LineFeeds<R> {
    text: R,
    after_return: bool,
    line: u64,
    line_bytes: usize,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer)?;
            let mut kept = 0;
            for index in 0..read {
                let byte = buffer[index];
                if std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n' {
                    continue;
                }
                if matches!(byte, b'\r' | b'\n') {
                    (buffer[kept], self.line, self.line_bytes) = (b'\n', self.line + 1, 0);
                } else {
                    (buffer[kept], self.line_bytes) = (byte, self.line_bytes + 1);
                }
                kept += 1;
            }
            if self.line_bytes > MAX_LINE_BYTES {
                let line = self.line;
                return Err(io::Error::other(format!("line {line}: longer than 1 MiB: put one item on each line")));
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
