//! A model of SigLIP's shape, with two narrow blocks, that knows three words: red, green and blue.
//!
//! Every attention layer copies the mean of the tokens to each of them, so a colour word reaches the last position and
//! a picture's colour reaches the pooled features. The other layers hold small random weights.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;
use serde_json::{Map, Value, json};
use tiara_core::floats_to_bytes;

pub const COLOURS: [&str; 3] = ["red", "green", "blue"];
const WIDTH: usize = 128;
const BLOCKS: usize = 2;
const PATCH_AREA: usize = 16 * 16;
/// The markers, and the piece that begins an unknown word.
const FIRST_PIECES: [&str; 4] = ["<pad>", "</s>", "<unk>", "▁"];
/// A model folder's files are known by their sizes. The weights' padding takes no room on disk.
const WEIGHTS_BYTES: u64 = 812_672_320;
const TOKENIZER_BYTES: usize = 2_399_357;

/// Writes it into a folder for `models.folder`.
pub fn write(models: &Path) {
    let folder = models.join("google/siglip-base-patch16-224");
    fs::create_dir_all(&folder).expect("the folder is writable");
    let mut tokenizer = tokenizer().to_string().into_bytes();
    tokenizer.resize(TOKENIZER_BYTES, b' ');
    fs::write(folder.join("tokenizer.json"), tokenizer).expect("the folder is writable");

    let mut weights = Weights { header: Map::new(), data: Vec::new(), random: Pcg64::seed_from_u64(0) };
    weights.text_tower();
    weights.vision_tower();
    let header = Value::Object(weights.header).to_string();
    let content = [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &weights.data].concat();
    let mut file = File::create(folder.join("model.safetensors")).expect("the folder is writable");
    file.write_all(&content).and_then(|()| file.set_len(WEIGHTS_BYTES)).expect("the folder is writable");
}

fn tokenizer() -> Value {
    let pieces = FIRST_PIECES.map(String::from).into_iter().chain(COLOURS.map(|colour| format!("▁{colour}")));
    let text = json!({ "Sequence": { "id": "A", "type_id": 0 } });
    let end = json!({ "SpecialToken": { "id": "</s>", "type_id": 0 } });
    json!({
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": { "type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": true },
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [text, end],
            "pair": [text, end, { "Sequence": { "id": "B", "type_id": 0 } }, end],
            "special_tokens": { "</s>": { "id": "</s>", "ids": [1], "tokens": ["</s>"] } },
        },
        "model": { "type": "Unigram", "unk_id": 2, "vocab": pieces.map(|piece| json!([piece, -1.0])).collect::<Vec<_>>() },
    })
}

/// One value of a direction with a mean of 0, which a layer norm keeps. Directions 0 to 2 are the colours.
fn direction(which: usize, at: usize) -> f32 {
    f32::from(at == 2 * which) - f32::from(at == 2 * which + 1)
}

struct Weights {
    header: Map<String, Value>,
    data: Vec<u8>,
    random: Pcg64,
}

impl Weights {
    fn text_tower(&mut self) {
        let pieces = FIRST_PIECES.len() + COLOURS.len();
        let meaning = |piece: usize, at| piece.checked_sub(FIRST_PIECES.len()).map_or(0.0, |c| direction(c, at));
        self.tensor("text_model.embeddings.token_embedding.weight", &[pieces, WIDTH], meaning);
        self.tensor("text_model.embeddings.position_embedding.weight", &[64, WIDTH], |_, _| 0.0);
        self.blocks("text_model", 0.0);
        self.norm("text_model.final_layer_norm");
        // Each tower adds a large direction of its own, so that cosines are as small as SigLIP's.
        self.tensor("text_model.head.weight", &[WIDTH, WIDTH], |row, at| f32::from(row == at));
        self.tensor("text_model.head.bias", &[WIDTH], |_, at| 18.0 * direction(3, at));
    }

    fn vision_tower(&mut self) {
        let kernel = |row, at| direction(at / PATCH_AREA, row) / PATCH_AREA as f32;
        self.tensor("vision_model.embeddings.patch_embedding.weight", &[WIDTH, 3, 16, 16], kernel);
        self.tensor("vision_model.embeddings.patch_embedding.bias", &[WIDTH], |_, _| 0.0);
        self.tensor("vision_model.embeddings.position_embedding.weight", &[196, WIDTH], |_, _| 0.0);
        self.blocks("vision_model", 0.02);
        self.norm("vision_model.post_layernorm");
        let head = "vision_model.head";
        self.tensor(&format!("{head}.probe"), &[1, 1, WIDTH], |_, _| 1.0);
        let values_only = |row, at| f32::from(row == 2 * WIDTH + at);
        self.tensor(&format!("{head}.attention.in_proj_weight"), &[3 * WIDTH, WIDTH], values_only);
        self.tensor(&format!("{head}.attention.in_proj_bias"), &[3 * WIDTH], |_, _| 0.0);
        self.tensor(&format!("{head}.attention.out_proj.weight"), &[WIDTH, WIDTH], |row, at| f32::from(row == at));
        self.tensor(&format!("{head}.attention.out_proj.bias"), &[WIDTH], |_, at| 18.0 * direction(4, at));
        self.norm(&format!("{head}.layernorm"));
        self.mlp(head, 0.02);
    }

    fn blocks(&mut self, tower: &str, noise: f32) {
        for block in 0..BLOCKS {
            let block = format!("{tower}.encoder.layers.{block}");
            self.norm(&format!("{block}.layer_norm1"));
            for (name, diagonal) in [("q", 0.0), ("k", 0.0), ("v", 1.0), ("out", 1.0)] {
                self.linear(&format!("{block}.self_attn.{name}_proj"), [WIDTH, WIDTH], diagonal, noise);
            }
            self.norm(&format!("{block}.layer_norm2"));
            self.mlp(&block, noise);
        }
    }

    fn mlp(&mut self, module: &str, noise: f32) {
        self.linear(&format!("{module}.mlp.fc1"), [4 * WIDTH, WIDTH], 0.0, noise);
        self.linear(&format!("{module}.mlp.fc2"), [WIDTH, 4 * WIDTH], 0.0, noise);
    }

    fn linear(&mut self, module: &str, shape: [usize; 2], diagonal: f32, noise: f32) {
        let mut random = Pcg64::seed_from_u64(self.random.random());
        let weight = |row, at| diagonal * f32::from(row == at) + noise * random.random_range(-1.0..1.0);
        self.tensor(&format!("{module}.weight"), &shape, weight);
        self.tensor(&format!("{module}.bias"), &shape[..1], |_, _| 0.0);
    }

    fn norm(&mut self, module: &str) {
        self.tensor(&format!("{module}.weight"), &[WIDTH], |_, _| 1.0);
        self.tensor(&format!("{module}.bias"), &[WIDTH], |_, _| 0.0);
    }

    /// `value` gets a row, and a position in it. A vector is one row.
    fn tensor(&mut self, name: &str, shape: &[usize], mut value: impl FnMut(usize, usize) -> f32) {
        let count: usize = shape.iter().product();
        let length = if shape.len() == 1 { count } else { count / shape[0] };
        let values: Vec<_> = (0..count).map(|at| value(at / length, at % length)).collect();
        let start = self.data.len();
        self.data.extend(floats_to_bytes(&values));
        let entry = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, self.data.len()] });
        self.header.insert(name.to_owned(), entry);
    }
}
