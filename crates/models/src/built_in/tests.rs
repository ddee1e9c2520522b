use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tiara_core::{dot, unit};

use super::resnet18::{Convolution, FeatureMap, Planes};
use super::winograd::Rows;
use super::*;
use crate::input::{Batch, Elements};
use crate::runtime::{Engine, Source};

fn run(engine: &Engine, graph: Graph, batch: Batch) -> Vec<f32> {
    engine.load(Source::Memory(graph), OUTPUT).unwrap().runner().unwrap().run(batch).unwrap()
}

fn wavy(shape: &[usize], phase: f32) -> Tensor {
    Tensor::new(shape, (0..shape.iter().product()).map(|at: usize| ((at * at % 1009) as f32 + phase).sin()))
}

/// A residual block. Rectifying before the mean makes every pixel count in its own place.
fn block<Map: FeatureMap>(side: usize, channels: usize, stride: usize, phase: f32) -> Vec<f32> {
    let shape = [2, channels, side, side];
    let mut graph = Graph::new(Element::Float);
    let input = graph.input(Element::Float, &shape.map(Some));
    let convolution = |taps, phase| {
        let mut kernel = wavy(&[channels, channels, taps, taps], phase);
        kernel.scale_rows(&[1.0 / (channels as f32).sqrt()]);
        Convolution { kernel, bias: wavy(&[channels], phase) }
    };
    let x = Map::from_planes(&mut graph, input, side);
    let shortcut = x.convolve(&mut graph, &convolution(1, phase + 1.0), stride);
    let first = x.convolve(&mut graph, &convolution(3, phase + 2.0), stride).rectify(&mut graph);
    let second = first.convolve(&mut graph, &convolution(3, phase + 3.0), 1);
    let output = second.add(&mut graph, &shortcut).rectify(&mut graph).average(&mut graph);
    graph.output(OUTPUT, output, &[Some(2), Some(channels)]);
    run(&Engine::Rten, graph, Batch { shape, elements: Elements::Floats(wavy(&shape, phase).values) })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 24, failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn winograds_method_equals_plain_convolution(
        side in 2..20_usize, channels in prop::sample::select(vec![2, 5, 128]), stride in 1..=2_usize, phase in 0.0..6.0_f32
    ) {
        let [tiled, plain] = [block::<Rows>, block::<Planes>].map(|block| block(side * stride, channels, stride, phase));
        prop_assert_eq!(tiled.len(), 2 * channels);
        for (tiled, plain) in tiled.iter().zip(&plain) {
            prop_assert!((tiled - plain).abs() < 1e-3, "{tiled} is not {plain}");
        }
    }
}

/// The graph for a GPU, run on the CPU by `engine`.
fn assert_computes_as_for_the_cpu(model: BuiltIn, engine: &Engine) {
    let format = model.input_format();
    let picture: Vec<_> = (0..format.framing.bytes()).map(|at| (at / 7 % 251) as u8).collect();
    let [cpu, gpu] = [(Device::Cpu, &Engine::Rten), (Device::Cuda, engine)].map(|(device, engine)| {
        let (graph, _) = model.build(&ModelSettings { device, ..ModelSettings::default() }, engine).unwrap();
        unit(&run(engine, graph, format.batch(&[&picture], 1)))
    });
    assert!(dot(&cpu, &gpu) > 0.999, "{model}");
}

#[test]
fn the_graphs_for_a_gpu_compute_what_those_for_the_cpu_do() {
    for model in [BuiltIn::Resnet18, BuiltIn::Dinov2] {
        assert_computes_as_for_the_cpu(model, &Engine::Rten);
    }
}

#[test]
#[ignore = "needs ONNX Runtime"]
fn onnx_runtime_runs_the_graphs_for_a_gpu() {
    let settings = ModelSettings { runtime: Some(crate::Runtime::OnnxRuntime), ..ModelSettings::default() };
    for model in [BuiltIn::Resnet18, BuiltIn::Dinov2] {
        assert_computes_as_for_the_cpu(model, &Engine::choose(&settings).unwrap());
    }
}

#[test]
#[ignore = "needs ONNX Runtime and SigLIP's download"]
fn siglips_graph_for_a_gpu_computes_what_that_for_the_cpu_does() {
    let settings = ModelSettings { runtime: Some(crate::Runtime::OnnxRuntime), ..ModelSettings::default() };
    assert_computes_as_for_the_cpu(BuiltIn::Siglip, &Engine::choose(&settings).unwrap());
}

#[test]
#[ignore = "needs SigLIP's download"]
fn a_text_has_the_tokens_that_siglip_was_trained_on() {
    let file = locate(&catalogue::SIGLIP_TOKENIZER, &ModelSettings::default()).unwrap();
    let tokens = |text: &str| siglip::tokens(&file, text);
    assert_eq!(tokens("a dog on a surfboard").unwrap()[..4], [262, 266, 1571, 277]);
    assert_eq!(tokens(" A  Dog,\non a surfboard! ").unwrap(), tokens("a dog on a surfboard").unwrap());
    assert_eq!(tokens("cafe\u{301} чёрный 猫 🙂").unwrap(), tokens("café чёрный 猫 🙂").unwrap());
    assert!(tokens(&"dog ".repeat(70)).unwrap_err().to_string().contains("shorten"));
}
