//! Small sizes at the sites that Openverse's pictures come from.

use url::Url;

use crate::sites::commons::thumbnails;

/// A URL of about 500 pixels for this original, where its host has one.
pub fn small_size(original: &str, size: Option<(u32, u32)>) -> Option<String> {
    let mut url = Url::parse(original).ok()?;
    let path = url.path();
    let small = match url.host_str()? {
        // The sizes up to 1,024 pixels share a secret, and the one of 500 has no letter.
        host if host.ends_with(".staticflickr.com") => {
            format!("{}.jpg", ["_b.jpg", "_c.jpg", "_z.jpg"].iter().find_map(|end| path.strip_suffix(end))?)
        }
        "upload.wikimedia.org" if size?.0 > thumbnails::SMALL => thumbnails::small_path(path)?,
        "inaturalist-open-data.s3.amazonaws.com" | "static.inaturalist.org" => {
            path.replace("/original.", "/medium.").replace("/large.", "/medium.")
        }
        _ => return None,
    };
    url.set_path(&small);
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_large_hosts_small_sizes_are_known() {
        let small = |url: &str, width| small_size(&format!("https://{url}"), Some((width, 400)));
        for (original, expected) in [
            ("live.staticflickr.com/45/378_2c6c_b.jpg", "live.staticflickr.com/45/378_2c6c.jpg"),
            (
                "upload.wikimedia.org/wikipedia/commons/4/4a/Owl%27s.JPG",
                "upload.wikimedia.org/wikipedia/commons/thumb/4/4a/Owl%27s.JPG/500px-Owl%27s.JPG",
            ),
            ("static.inaturalist.org/photos/9/original.jpeg?1", "static.inaturalist.org/photos/9/medium.jpeg?1"),
        ] {
            assert_eq!(small(original, 3000), Some(format!("https://{expected}")));
        }
        assert_eq!(small("upload.wikimedia.org/wikipedia/commons/4/4a/Owl.jpg", 500), None);
        assert_eq!(small("live.staticflickr.com/45/378_9f9f_o.jpg", 3000), None);
        assert_eq!(small("example.org/378_2c6c_b.jpg", 3000), None);
    }
}
