use crate::harness::{BY_SIZE, Tiara};

#[test]
fn a_file_as_windows_saves_it_names_a_collection_relative_to_itself() {
    let tiara = Tiara::with_pictures(8);
    let text = "\u{feff}[Sources.Mine]\r\nPath = '../pictures'\r\n";
    tiara.write("etc/utf8.toml", text);
    tiara.write("etc/utf16.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for file in ["etc/utf8.toml", "etc/utf16.toml"] {
        assert_eq!(tiara.json(&["search", "--config", file, "--source", "mine", "--exec", BY_SIZE])["images"], 8);
    }
}

#[test]
fn variables_override_the_file() {
    let mut tiara = Tiara::new();
    tiara.write("tiara.toml", "[cache]\nsize = '3 MiB'");
    assert!(tiara.run(&["cache", "--config", "tiara.toml"]).succeeded().stderr.contains("3.0 MiB"));
    tiara.set("TIARA_CACHE__SIZE", "5MiB").set("TIARA_SERVICE_HOST", "set by Kubernetes");
    assert!(tiara.run(&["cache", "--config", "tiara.toml"]).succeeded().stderr.contains("5.0 MiB"));
}

#[test]
fn all_mistakes_are_reported_together_and_no_secret_with_them() {
    let mut tiara = Tiara::new();
    tiara.write("tiara.toml", "[cache]\nsise = 1");
    tiara.set("TIARA_SOURCES__FLICKR__QUOTA", "lots").set("TIARA_SOURCES__FLICKR__APIKEY", "CANARY");
    tiara.set("TIARA_STORE", "redis://:CANARY@localhost");
    let names = ["cache.sise", "TIARA_SOURCES__FLICKR__QUOTA", "3400/1h", "FLICKR__APIKEY", "api_key", "TIARA_STORE:"];
    assert!(!tiara.run(&["list", "--config", "tiara.toml"]).refused(&names).stderr.contains("CANARY"));

    tiara.write("tiara.toml", "[sources.flickr]\napi_key = CANARY");
    assert!(!tiara.run(&["list", "--config", "tiara.toml"]).refused(&["line 2"]).stderr.contains("CANARY"));
    for text in ["[cache]\nsize: 1", "\n[cache", "\nhome = \"C:\\Users\""] {
        tiara.write("tiara.toml", text);
        let advice = ["is not TOML at line 2", "on a line such as"];
        assert!(!tiara.run(&["list", "--config", "tiara.toml"]).refused(&advice).stderr.contains("expected"));
    }
}

#[test]
fn choices_take_any_letter_case_and_mistakes_are_told_in_plain_words() {
    let mut tiara = Tiara::new();
    tiara.write("tiara.toml", "[models]\ndevice = 'CPU'\nruntime = 'Built-In'\n[cache]\nsize = 3145728");
    assert!(tiara.run(&["cache", "--config", "tiara.toml"]).succeeded().stderr.contains("3.0 MiB"));

    tiara.write("tiara.toml", "[models]\ndevice = 'gpu'\nthreads = 0\nbatch = 'many'\n[tls]\ninsecure = 'maybe'");
    tiara.set("TIARA_STORE", "redis").set("TIARA_SOURCES__FLICKR__PAGE_SIZE", "-1");
    let advice = ["give cpu or cuda", "above 0", "a whole number", "true or false", "url or sentinels", "not negative"];
    tiara.run(&["cache", "--config", "tiara.toml"]).refused(&advice);
}
