//! Draws the squares whose parts have changed.

use bevy::{
    core_pipeline::schedule::camera_driver,
    ecs::system::StaticSystemParam,
    platform::collections::HashMap,
    prelude::*,
    render::{
        Extract, GpuResourceAppExt, Render, RenderApp, RenderSystems,
        render_asset::{RenderAsset, RenderAssets},
        render_resource::{binding_types::*, *},
        renderer::{RenderGraph, RenderGraphSystems},
        texture::GpuImage,
    },
};

use super::{AssemblyNode, Part, Recipes, Square};
use crate::common::{
    fullscreen::{PassShader, PassTarget, Passes, loaded, screen_texture},
    limits::has_compute,
    usage::is_any_in_use,
};

/// What each square of an assembled image was last drawn from.
#[derive(Resource, Default)]
struct Filled(HashMap<(AssetId<Image>, Square), (Part, [TextureId; 2])>);

/// What one mip level is drawn from.
struct LevelSource {
    view: TextureView,
    /// The part of the source that is copied, in UVs.
    area: Rect,
    /// Which face it is, if the view is a whole cube map.
    face: Option<u32>,
    premultiplies: bool,
    format: TextureFormat,
}

/// `Resampling` in `resample.wgsl`.
#[derive(ShaderType)]
struct Resampling {
    area: Vec4,
    corner: Vec2,
    size: Vec2,
    premultiplies: u32,
    face: u32,
}

pub(super) fn plugin(app: &mut App) {
    let has_recipes = |recipes: Res<Recipes>| !recipes.0.is_empty();
    app.sub_app_mut(RenderApp)
        .init_resource::<Recipes>()
        .init_gpu_resource::<Filled>()
        .add_systems(ExtractSchedule, extract.run_if(is_any_in_use))
        .add_systems(
            Render,
            create
                .run_if(has_recipes)
                .in_set(RenderSystems::PrepareAssets),
        )
        .add_systems(
            RenderGraph,
            fill.run_if(has_recipes)
                .in_set(AssemblyNode)
                .after(RenderGraphSystems::Begin)
                .before(camera_driver),
        );
}

fn extract(
    mut recipes: ResMut<Recipes>,
    mut filled: ResMut<Filled>,
    current: Extract<Res<Recipes>>,
    mut events: Extract<MessageReader<AssetEvent<Image>>>,
) {
    if current.is_changed() {
        recipes.clone_from(&current);
        filled.0.retain(|&(target, square), (part, _)| {
            let recipe = recipes.0.get(&target);
            recipe.and_then(|recipe| recipe.parts.get(&square)) == Some(part)
        });
    }
    for event in events.read() {
        if let AssetEvent::Modified { id } = *event {
            filled.0.retain(|_, (part, _)| part.source.id() != id);
        }
    }
}

/// Bevy frees these textures, as it does those of assets, when their handles are dropped.
fn create(
    recipes: Res<Recipes>,
    mut images: ResMut<RenderAssets<GpuImage>>,
    mut device: StaticSystemParam<<GpuImage as RenderAsset>::Param>,
) {
    for (&id, recipe) in &recipes.0 {
        if let Some(blank) = recipe.blank.as_ref().filter(|_| images.get(id).is_none())
            && let Ok(image) = GpuImage::prepare_asset(blank.clone(), id, &mut device, None)
        {
            images.insert(id, image);
        }
    }
}

fn fill(
    recipes: Res<Recipes>,
    mut filled: ResMut<Filled>,
    images: Res<RenderAssets<GpuImage>>,
    mut passes: Passes,
) {
    for (&id, recipe) in &recipes.0 {
        for (&square, part) in &recipe.parts {
            let Some(target) = images.get(id) else {
                continue;
            };
            let Some(source) = images
                .get(&part.source)
                .filter(|source| holds(source, part))
            else {
                continue;
            };
            // Nothing announces that the GPU has drawn to an image.
            let drawn_to = TextureUsages::RENDER_ATTACHMENT | TextureUsages::STORAGE_BINDING;
            let is_live = source.texture.usage().intersects(drawn_to);
            let state = (
                part.clone(),
                [source, target].map(|image| image.texture.id()),
            );
            if (is_live || filled.0.get(&(id, square)) != Some(&state))
                && draw_square(&mut passes, source, part, target, square).is_some()
            {
                filled.0.insert((id, square), state);
            }
        }
    }
}

/// A source may have been replaced by anything since its part was chosen.
fn holds(source: &GpuImage, part: &Part) -> bool {
    part.layer < source.texture.depth_or_array_layers()
        && super::check_texture(&source.texture_descriptor).is_ok()
}

/// `None` while the shader loads, or if the device cannot read the source.
fn draw_square(
    passes: &mut Passes,
    source: &GpuImage,
    part: &Part,
    target: &GpuImage,
    square: Square,
) -> Option<()> {
    // WebGL2 can draw to one layer of a texture, but cannot bind it. It takes six layers for a cube map.
    let device = passes.context.render_device().clone();
    let binds_layers = has_compute(&device);
    let layers = source.texture.depth_or_array_layers();
    let is_cube = !binds_layers && layers > 1;
    if is_cube
        && (layers != 6
            || super::is_16_bit_grey(source.texture.format())
            || source.texture.width() != source.texture.height())
    {
        return None;
    }
    let as_cube = TextureViewDescriptor {
        format: Some(source.view_format()),
        dimension: Some(TextureViewDimension::Cube),
        ..default()
    };
    let mut input = LevelSource {
        view: match is_cube {
            true => source.texture.create_view(&as_cube),
            false => level_view(source, part.layer, 0),
        },
        area: part.area,
        face: is_cube.then_some(part.layer),
        premultiplies: true,
        format: source.texture.format(),
    };
    let (texels, size) = (square.texels(), target.size_2d().as_vec2());
    for level in 0..=square.side.ilog2() {
        let place = URect::from_corners(texels.min >> level, texels.max >> level);
        let (mut view, format) = (
            level_view(target, square.layer, level),
            target.view_format(),
        );
        resample(passes, &input, &view, place, format)?;
        if !binds_layers {
            let copy = screen_texture(
                "resampled",
                place.max,
                format,
                TextureUsages::RENDER_ATTACHMENT,
            );
            view = device.create_texture(&copy).create_view(&default());
            resample(passes, &input, &view, place, format)?;
        }
        input = LevelSource {
            view,
            area: Rect::from_corners(texels.min.as_vec2() / size, texels.max.as_vec2() / size),
            face: None,
            premultiplies: false,
            format,
        };
    }
    Some(())
}

fn resample(
    passes: &mut Passes,
    input: &LevelSource,
    output: &TextureView,
    place: URect,
    format: TextureFormat,
) -> Option<()> {
    let uniform = passes.uniform(&Resampling {
        area: (input.area.min, input.area.max).into(),
        corner: place.min.as_vec2(),
        size: place.size().as_vec2(),
        premultiplies: input.premultiplies.into(),
        face: input.face.unwrap_or(0),
    });
    let (_, nearest) = passes.samplers();
    let texture = if input.face.is_some() {
        texture_cube
    } else {
        texture_2d
    };
    let (sample_type, def) = match input.format {
        TextureFormat::R16Uint => (TextureSampleType::Uint, Some("FROM_GREY")),
        TextureFormat::Rg16Uint => (TextureSampleType::Uint, Some("FROM_GREY_AND_ALPHA")),
        _ => (
            TextureSampleType::Float { filterable: false },
            input.face.map(|_| "FROM_CUBE"),
        ),
    };
    let bindings = vec![
        (texture(sample_type), input.view.into_binding()),
        uniform.binding(),
        (
            sampler(SamplerBindingType::NonFiltering),
            nearest.into_binding(),
        ),
    ];
    let (layout, group) = passes.group("resample", ShaderStages::FRAGMENT, bindings);
    let shader = PassShader {
        label: "resample",
        path: "embedded://bevy_shadecraft/assembly/resample.wgsl",
        defs: def.map(Into::into).into_iter().collect(),
        layouts: vec![layout],
        ..default()
    };
    let target = PassTarget {
        attachment: loaded(output),
        state: format.into(),
    };
    passes.draw(&shader, &[(&group, &[])], &[target], Some(place))
}

fn level_view(image: &GpuImage, layer: u32, level: u32) -> TextureView {
    image.texture.create_view(&TextureViewDescriptor {
        format: Some(image.view_format()),
        dimension: Some(TextureViewDimension::D2),
        base_mip_level: level,
        mip_level_count: Some(1),
        base_array_layer: layer,
        array_layer_count: Some(1),
        // An sRGB view cannot inherit the usage of a storage texture.
        usage: Some(image.texture.usage() - TextureUsages::STORAGE_BINDING),
        ..default()
    })
}
