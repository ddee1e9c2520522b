//! The keywords, title and creator in XMP and IPTC records.

use quick_xml::Reader;
use quick_xml::events::Event;
use tiara_pictures::Embedded;

use super::sidecars::merge;
use crate::collection::lines::text_of;
use crate::collection::row::Row;
use crate::collection::tags::levels;

pub fn of_picture(embedded: &Embedded) -> Row {
    let mut row = of_xmp(&String::from_utf8_lossy(&embedded.xmp));
    // IPTC cuts keywords short and has no sure encoding, and programs that write both keep XMP up to date.
    let mut older = of_iptc(&embedded.iptc);
    if !row.tags.is_empty() {
        older.tags.clear();
    }
    merge(&mut row, older);
    row
}

/// What can be read of a packet up to its first flaw.
pub fn of_xmp(xml: &str) -> Row {
    let mut reader = Reader::from_str(xml);
    let mut row = Row::default();
    // Each value is an `rdf:li` in an `rdf:Bag`, `rdf:Seq` or `rdf:Alt`, in the property.
    let mut open: Vec<String> = Vec::new();
    loop {
        match reader.read_event() {
            Ok(Event::Start(element)) => {
                let name = element.local_name().as_ref().to_owned();
                let property = open.iter().rev().nth(1).map(String::as_str).filter(|_| name == "li");
                let Some(property @ ("subject" | "hierarchicalSubject" | "TagsList" | "title" | "creator")) = property
                else {
                    open.push(name);
                    continue;
                };
                let Ok(written) = reader.read_text(element.name()) else { return row };
                let written = written.trim();
                let verbatim = written.strip_prefix("<![CDATA[").and_then(|text| text.strip_suffix("]]>"));
                let text = verbatim.map_or_else(|| html_escape::decode_html_entities(written), Into::into);
                match property {
                    "title" if row.title.is_empty() => row.title = text.into(),
                    "creator" if row.creator.is_empty() => row.creator = text.into(),
                    "title" | "creator" => {}
                    "TagsList" => row.tags.extend(text.split('/').map(String::from)),
                    _ => row.tags.extend(levels(&text)),
                }
            }
            Ok(Event::End(_)) => drop(open.pop()),
            Ok(Event::Eof) | Err(_) => return row,
            Ok(_) => {}
        }
    }
}

/// From IPTC's data sets, each of which is a mark, a record, a number, a length and a value.
fn of_iptc(mut data: &[u8]) -> Row {
    const TITLE: u8 = 5;
    const KEYWORD: u8 = 25;
    const CREATOR: u8 = 80;
    let mut numbers = Vec::new();
    let mut values = Vec::new();
    while let [0x1c, record, number, high, low, rest @ ..] = data
        && let Some((value, rest)) = rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())
    {
        if *record == 2 && [TITLE, KEYWORD, CREATOR].contains(number) && !value.contains(&b'\n') {
            numbers.push(*number);
            values.push(value);
        }
        data = rest;
    }
    let mut row = Row::default();
    if values.is_empty() {
        return row;
    }
    // Decoded together, since one word says little about its encoding.
    let text = text_of(&values.join(&b'\n')).unwrap_or_default();
    for (number, value) in numbers.into_iter().zip(text.split('\n')) {
        match number {
            TITLE => row.title = value.into(),
            CREATOR => row.creator = value.into(),
            _ => row.tags.extend(levels(value)),
        }
    }
    row
}
