//! Shows screen-space derivatives in false colour.

use bevy::{
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    prelude::*,
    render::{
        Render, RenderApp, RenderSystems, render_resource::ShaderType, renderer::RenderDevice,
    },
};

use crate::{
    bevy_internals::{
        standard_material::{add_def, has_standard_base},
        view_bindings::{ProvideSystems, ViewBindings, only_in},
    },
    common::{
        camera,
        checked::{self, Check, Extracted},
        fullscreen,
        usage::is_in_use,
        view_fog::ShowsFalseColor,
    },
    shading::{features::DERIVATIVE_VIEW, take_over},
};
use bevy::render::render_resource::{OwnedBindingResource, binding_types::uniform_buffer};

/// Has a camera show every `StandardMaterial` in false colour, with no light, fog or tonemapping.
///
/// Texels are those of the base colour texture, or without one, of a texture 1,024 texels a side. A mesh
/// without UVs is grey. [`Self::legend`] says what the colours mean.
#[derive(Component, Reflect, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[reflect(Component, Default)]
#[type_path = "bevy_shadecraft"]
pub enum DerivativeView {
    /// The normal that is lit, in the world: with facets, bumps and normal maps.
    #[default]
    Normals,
    /// How far the UVs move from one pixel to the next.
    UvDerivatives,
    /// The mip level that a sampler without anisotropy reads.
    MipLevel,
    /// How much longer than wide a pixel is in the texture.
    Anisotropy,
    /// Texels for each metre of the surface.
    TexelDensity,
}

/// The false colours, from little to much.
const RAMP: [Srgba; 5] = [
    Srgba::rgb(0.19, 0.25, 0.75),
    Srgba::rgb(0.10, 0.72, 0.85),
    Srgba::rgb(0.30, 0.78, 0.28),
    Srgba::rgb(0.98, 0.82, 0.18),
    Srgba::rgb(0.86, 0.16, 0.12),
];

/// `Scale` in `false_color.wgsl`.
#[derive(ShaderType)]
struct GpuScale {
    ramp: [Vec4; RAMP.len()],
    mode: u32,
    first: f32,
    step: f32,
}

impl DerivativeView {
    /// Colours, and what each stands for. Values in between get a mix.
    pub fn legend(self) -> Vec<(Color, String)> {
        if self == Self::Normals {
            let axes = Vec3::AXES.into_iter().zip(["+X", "+Y", "+Z"]);
            let color = |axis: Vec3| LinearRgba::from_vec3(axis * 0.5 + 0.5).into();
            return axes
                .map(|(axis, name)| (color(axis), name.into()))
                .collect();
        }
        let (first, step) = self.exponents();
        let stops = (0..)
            .map(|stop| first + stop * step)
            .map(|exponent| match self {
                Self::UvDerivatives => format!("1/{} per pixel", 1 << -exponent),
                Self::MipLevel => format!("level {exponent}"),
                Self::Anisotropy => format!("{} to 1", 1 << exponent),
                Self::TexelDensity | Self::Normals => format!("{} per metre", 1 << exponent),
            });
        RAMP.map(Color::from).into_iter().zip(stops).collect()
    }

    /// The power of two at the ramp's first colour, and from each colour to the next.
    fn exponents(self) -> (i32, i32) {
        match self {
            Self::UvDerivatives => (-12, 2),
            Self::MipLevel | Self::Normals => (0, 2),
            Self::Anisotropy => (0, 1),
            Self::TexelDensity => (4, 2),
        }
    }
}

impl Check for DerivativeView {}

pub(super) fn plugin(app: &mut App) {
    app.add_plugins((
        camera::required_by::<DerivativeView>,
        checked::extracted::<DerivativeView>,
    ));
    app.sub_app_mut(RenderApp).add_systems(
        Render,
        (
            keep_colors_exact
                .after(RenderSystems::ExtractCommands)
                .before(RenderSystems::PrepareAssets),
            provide.in_set(ProvideSystems),
        )
            .run_if(is_in_use::<DerivativeView>),
    );
    DERIVATIVE_VIEW.register(app, [uniform_buffer::<GpuScale>(false)], |pipeline, _| {
        take_over(pipeline);
        add_def(pipeline, "DERIVATIVE_VIEW");
        if has_standard_base(pipeline) {
            add_def(pipeline, "HAS_STANDARD_BASE");
        }
        true
    });
    only_in::<Extracted<DerivativeView>>(app, &[DERIVATIVE_VIEW]);
}

/// Tonemapping and dither are extracted anew in every frame, so there is nothing to undo.
fn keep_colors_exact(
    mut commands: Commands,
    views: Query<Entity, With<Extracted<DerivativeView>>>,
    former: Query<Entity, (With<ShowsFalseColor>, Without<Extracted<DerivativeView>>)>,
) {
    for view in &views {
        let exact = (ShowsFalseColor, Tonemapping::None, DebandDither::Disabled);
        commands.entity(view).insert(exact);
    }
    for view in &former {
        commands.entity(view).remove::<ShowsFalseColor>();
    }
}

fn provide(
    mut bindings: ResMut<ViewBindings>,
    views: Query<(Entity, &Extracted<DerivativeView>)>,
    device: Res<RenderDevice>,
) {
    for (view, &Extracted(mode)) in &views {
        let (first, step) = mode.exponents();
        let scale = GpuScale {
            ramp: RAMP.map(|color| LinearRgba::from(color).to_vec4()),
            mode: mode as u32,
            first: first as f32,
            step: step as f32,
        };
        let buffer = fullscreen::uniform_buffer(&scale, &device);
        bindings.provide(
            view,
            DERIVATIVE_VIEW,
            [OwnedBindingResource::Buffer(buffer)],
        );
    }
}
