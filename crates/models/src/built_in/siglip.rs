//! SigLIP (Zhai and others, 2023): two transformers that place pictures and texts in one space.

use std::path::Path;

use tokenizers::{EncodeOptions, Tokenizer};

use super::OUTPUT;
use super::transformer::{Architecture, Linear, Transformer};
use super::weights::Weights;
use crate::ModelError;
use crate::input::{Batch, Elements};
use crate::onnx::{Element, Graph, Tensor, Value};
use crate::runtime::run_once;

/// Every text has this many tokens. The last ones are `END`, and nothing masks them.
const TOKENS: usize = 64;
const END: u32 = 1;

const ARCHITECTURE: Architecture = Architecture {
    norms: ["layer_norm1", "layer_norm2"],
    query_key_value: ["self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"],
    attention_output: "self_attn.out_proj",
    layer_scales: None,
    tanh_gelu: true,
    outlier_tokens: true,
};

pub(super) fn features(graph: &mut Graph, weights: &Weights, pictures: Value, int8: bool) -> Result<Value, ModelError> {
    let mut transformer = Transformer::new(graph, weights, &ARCHITECTURE);
    let mut x = transformer.embed_patches(pictures, "vision_model.embeddings.patch_embedding")?;
    x = transformer.graph.combine("Add", x, &weights.get("vision_model.embeddings.position_embedding", "weight")?);
    x = transformer.encode(x, "vision_model.encoder.layers", None, int8)?;
    x = transformer.normalise(x, "vision_model.post_layernorm")?;
    // One learned query attends to all the patches.
    let probe = transformer.graph.weights(&weights.get("vision_model.head", "probe")?);
    x = transformer.attend(probe, x, projections(weights, "vision_model.head.attention")?);
    x = transformer.linear(x, &transformer.read("vision_model.head.attention.out_proj", None)?);
    x = transformer.add_mlp(x, "vision_model.head.layernorm", "vision_model.head.mlp", None)?;
    Ok(graph.apply("Flatten", &[x]))
}

/// PyTorch's own attention keeps its query, key and value layers stacked in one.
fn projections(weights: &Weights, module: &str) -> Result<[Linear; 3], ModelError> {
    let weight = weights.get(module, "in_proj_weight")?;
    let bias = weights.get(module, "in_proj_bias")?;
    let width = weight.shape[1];
    Ok([0, 1, 2].map(|part| Linear {
        weight: Tensor::new(&[width, width], weight.values[part * width * width..][..width * width].iter().copied()),
        bias: Tensor::new(&[width], bias.values[part * width..][..width].iter().copied()),
    }))
}

/// Runs the text tower, exactly and on the CPU, so that a text has the same features on every machine.
pub(super) fn text_features(weights: &Weights, tokens: &[u32]) -> Result<Vec<f32>, ModelError> {
    let embed = |&token: &u32| weights.row("text_model.embeddings.token_embedding", token as usize);
    let embedded = tokens.iter().map(embed).collect::<Result<Vec<_>, _>>()?.concat();
    let shape = [1, 1, TOKENS, embedded.len() / TOKENS];
    let mut graph = Graph::new(Element::Float);
    let mut x = graph.input(Element::Float, &shape.map(Some));
    x = graph.reshape(x, &[1, TOKENS as i64, -1]);
    x = graph.combine("Add", x, &weights.get("text_model.embeddings.position_embedding", "weight")?);
    let mut transformer = Transformer::new(&mut graph, weights, &ARCHITECTURE);
    x = transformer.encode(x, "text_model.encoder.layers", Some(TOKENS - 1), false)?;
    x = transformer.normalise(x, "text_model.final_layer_norm")?;
    x = transformer.linear(x, &transformer.read("text_model.head", None)?);
    graph.output(OUTPUT, x, &[Some(1), Some(1), None]);
    run_once(graph, OUTPUT, Batch { shape, elements: Elements::Floats(embedded) })
}

/// The tokens of a text as SigLIP was trained to read it: in lower case, and without punctuation.
pub(super) fn tokens(tokenizer: &Path, text: &str) -> Result<Vec<u32>, ModelError> {
    let plain = text.to_lowercase().replace(|letter: char| letter.is_ascii_punctuation(), "");
    let plain = plain.split_whitespace().collect::<Vec<_>>().join(" ");
    let tokenizer = read_tokenizer(tokenizer).map_err(|cause| ModelError::unreadable(tokenizer, cause))?;
    let encodings = tokenizer.encode(plain.as_str(), &EncodeOptions::default()).wait().map_err(ModelError::failed)?;
    let mut tokens: Vec<_> = encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect();
    if tokens.len() > TOKENS {
        return Err(ModelError::Invalid(format!(
            "the prompt has {} tokens, and the model reads {TOKENS}, or about 50 words: shorten it",
            tokens.len()
        )));
    }
    tokens.resize(TOKENS, END);
    Ok(tokens)
}

/// Without the steps that need a regular-expression engine, which `tokens` does itself.
fn read_tokenizer(path: &Path) -> Result<Tokenizer, Box<dyn std::error::Error + Send + Sync>> {
    let mut description: serde_json::Value = serde_json::from_slice(&std::fs::read(path)?)?;
    if let Some(steps) = description.pointer_mut("/normalizer/normalizers").and_then(|steps| steps.as_array_mut()) {
        steps.retain(|step| step["type"] != "Replace");
    }
    tokenizers::from_str(&description.to_string())
}
