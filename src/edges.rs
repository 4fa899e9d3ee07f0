//! Edge detection on a picture, as `ImageEdges` and `TextureEdges` share it.

use bevy::{prelude::*, render::render_resource::ShaderType};

use crate::common::checked::Repairs;

/// How edges are found in a picture and shown.
///
/// The picture is first made grey, as the length of its display-encoded RGB. Thresholds therefore
/// mean what they do in a GLSL sandbox.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
#[reflect(Default)]
pub struct Edges {
    /// What is measured.
    pub mode: EdgeMode,
    /// Which of the GPU's derivatives the modes other than `FullResolution` use.
    pub derivatives: Derivatives,
    /// The colour of the edges. Default black.
    pub color: Color,
    /// Shows the edges alone, on this colour. `None`, the default, draws them over the picture.
    pub background: Option<Color>,
}

/// What [`Edges`] measures. A threshold of `None` shows the measure itself.
#[derive(Reflect, Clone, Copy, Debug, PartialEq)]
pub enum EdgeMode {
    /// `fwidth` from each pixel's right and lower neighbour. The GPU's own derivatives work in
    /// blocks of 2 by 2 and miss a step between two blocks; this has no blocks and no gaps.
    FullResolution {
        /// 0.07 by default.
        threshold: Option<f32>,
    },
    /// The rise toward the right.
    X {
        /// 5 in [`Self::X_DERIVATIVE`].
        gain: f32,
    },
    /// The rise toward the top, as in GLSL; WGSL's `dpdy` has the other sign.
    Y {
        /// 5 in [`Self::Y_DERIVATIVE`].
        gain: f32,
    },
    /// The length of the gradient.
    Gradient {
        /// 0.06 in [`Self::STEPPED_GRADIENT`].
        threshold: Option<f32>,
    },
    /// The sum of the magnitudes of both derivatives.
    Fwidth {
        /// 0.07 in [`Self::STEPPED_FWIDTH`].
        threshold: Option<f32>,
    },
}

/// The two precisions of a GPU's derivatives.
#[derive(Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Derivatives {
    /// A block has one derivative for each of its rows and columns.
    #[default]
    Fine,
    /// The whole block has one derivative, though a driver may compute it as fine.
    Coarse,
}

impl EdgeMode {
    /// [`Self::X`] with the usual gain.
    pub const X_DERIVATIVE: Self = Self::X { gain: 5.0 };
    /// [`Self::Y`] with the usual gain.
    pub const Y_DERIVATIVE: Self = Self::Y { gain: 5.0 };
    /// [`Self::Gradient`] with the usual threshold.
    pub const STEPPED_GRADIENT: Self = Self::Gradient {
        threshold: Some(0.06),
    };
    /// [`Self::Fwidth`] with the usual threshold.
    pub const STEPPED_FWIDTH: Self = Self::Fwidth {
        threshold: Some(0.07),
    };
}

impl Default for EdgeMode {
    fn default() -> Self {
        Self::FullResolution {
            threshold: Some(0.07),
        }
    }
}

impl Default for Edges {
    fn default() -> Self {
        Self {
            mode: default(),
            derivatives: default(),
            color: Color::BLACK,
            background: None,
        }
    }
}

impl Edges {
    /// White edges on black.
    pub fn alone(mode: EdgeMode) -> Self {
        Self {
            mode,
            color: Color::WHITE,
            background: Some(Color::BLACK),
            ..default()
        }
    }

    pub(crate) fn check(&mut self, repairs: &mut Repairs) {
        match &mut self.mode {
            EdgeMode::X { gain } | EdgeMode::Y { gain } => {
                repairs.number("gain", gain, -1e4..=1e4, 5.0)
            }
            EdgeMode::FullResolution { threshold }
            | EdgeMode::Gradient { threshold }
            | EdgeMode::Fwidth { threshold } => {
                threshold
                    .iter_mut()
                    .for_each(|threshold| repairs.number("threshold", threshold, 0.0..=1e4, 0.07));
            }
        }
        repairs.color("color", &mut self.color);
        self.background
            .iter_mut()
            .for_each(|background| repairs.color("background", background));
    }
}

/// `Edges` in `edges.wgsl`.
#[derive(Clone, Copy, Default, ShaderType)]
pub(crate) struct GpuEdges {
    color: Vec4,
    background: Vec4,
    mode: u32,
    is_coarse: u32,
    gain: f32,
    /// The threshold is negative if there is none.
    threshold: f32,
}

impl From<&Edges> for GpuEdges {
    fn from(edges: &Edges) -> Self {
        let (mode, gain, threshold) = match edges.mode {
            EdgeMode::FullResolution { threshold } => (0, 1.0, threshold),
            EdgeMode::X { gain } => (1, gain, None),
            EdgeMode::Y { gain } => (2, gain, None),
            EdgeMode::Gradient { threshold } => (3, 1.0, threshold),
            EdgeMode::Fwidth { threshold } => (4, 1.0, threshold),
        };
        Self {
            color: edges.color.to_linear().to_vec4(),
            background: edges
                .background
                .unwrap_or(Color::NONE)
                .to_linear()
                .to_vec4(),
            mode,
            is_coarse: (edges.derivatives == Derivatives::Coarse).into(),
            gain,
            threshold: threshold.unwrap_or(-1.0),
        }
    }
}
