//! A manifest's bytes as UTF-8 lines of bounded length that end in `\n`, so that line numbers match an editor's.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_LINE_BYTES: usize = 1 << 20;
pub const NOT_UTF8: &str = "this is not UTF-8 text: save the file as UTF-8 (in a spreadsheet, \"CSV UTF-8\")";

pub fn lines(bytes: impl Read) -> impl BufRead {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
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
