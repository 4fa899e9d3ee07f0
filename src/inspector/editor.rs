//! Widgets for a component's fields, by reflection.

use bevy::{
    prelude::*,
    reflect::{
        PartialReflect, ReflectMut,
        enums::{DynamicEnum, Enum},
    },
};
use bevy_egui::egui::{ComboBox, DragValue, Ui};

use super::catalog::starting_variants;

/// Returns whether `value` was edited.
pub(super) fn edit(ui: &mut Ui, value: &mut dyn PartialReflect, world: &World) -> bool {
    if let Some(number) = value.try_downcast_mut::<f32>() {
        // A hundred points of dragging double a number, whatever its size.
        let speed = (0.007 * number.abs()).clamp(0.002, 1e6);
        ui.add(DragValue::new(number).speed(speed)).changed()
    } else if let Some(number) = value.try_downcast_mut::<u32>() {
        ui.add(DragValue::new(number).speed(0.2)).changed()
    } else if let Some(number) = value.try_downcast_mut::<i32>() {
        ui.add(DragValue::new(number).speed(0.2)).changed()
    } else if let Some(flag) = value.try_downcast_mut::<bool>() {
        ui.checkbox(flag, "").changed()
    } else if let Some(color) = value.try_downcast_mut::<Color>() {
        edit_color(ui, color)
    } else if let Some(image) = value.try_downcast_mut::<Handle<Image>>() {
        choose_asset(ui, image, world)
    } else if let Some(shader) = value.try_downcast_mut::<Handle<Shader>>() {
        choose_asset(ui, shader, world)
    } else {
        #[cfg(feature = "tessellation")]
        if let Some(patches) = value.try_downcast_mut::<Handle<crate::prelude::Patches>>() {
            return choose_asset(ui, patches, world);
        }
        edit_parts(ui, value, world)
    }
}

fn edit_parts(ui: &mut Ui, value: &mut dyn PartialReflect, world: &World) -> bool {
    let is_vector = value.reflect_type_path().starts_with("glam::Vec");
    let mut is_changed = false;
    let mut field =
        |ui: &mut Ui, index: usize, name: Option<String>, part: Option<&mut dyn PartialReflect>| {
            ui.horizontal_top(|ui| {
                if let Some(name) = name.filter(|_| !is_vector) {
                    ui.label(name);
                }
                ui.push_id(index, |ui| {
                    is_changed |= part.is_some_and(|part| edit(ui, part, world))
                });
            });
        };
    let mut has_new_variant = false;
    let parts = |ui: &mut Ui| match value.reflect_mut() {
        ReflectMut::Struct(parts) => (0..parts.field_len()).for_each(|index| {
            field(
                ui,
                index,
                parts.name_at(index).map(Into::into),
                parts.field_at_mut(index),
            )
        }),
        ReflectMut::TupleStruct(parts) => {
            (0..parts.field_len()).for_each(|index| field(ui, index, None, parts.field_mut(index)))
        }
        ReflectMut::Array(parts) => {
            (0..parts.len()).for_each(|index| field(ui, index, None, parts.get_mut(index)))
        }
        ReflectMut::Enum(parts) => {
            has_new_variant = choose_variant(ui, parts);
            (0..parts.field_len()).for_each(|index| {
                field(
                    ui,
                    index,
                    parts.name_at(index).map(Into::into),
                    parts.field_at_mut(index),
                )
            });
        }
        _ => {}
    };
    match is_vector {
        true => ui.horizontal(parts),
        false => ui.vertical(parts),
    };
    is_changed || has_new_variant
}

fn choose_variant(ui: &mut Ui, value: &mut dyn Enum) -> bool {
    let names = value
        .get_represented_enum_info()
        .map_or(&[][..], |info| info.variant_names());
    let mut index = value.variant_index();
    ComboBox::from_id_salt("variant").show_index(ui, &mut index, names.len(), |index| names[index]);
    if index == value.variant_index() {
        return false;
    }
    let is_wanted = |sample: &dyn PartialReflect| {
        sample.reflect_type_path() == value.reflect_type_path()
            && (sample.reflect_ref().as_enum()).is_ok_and(|sample| sample.variant_index() == index)
    };
    let sample = starting_variants()
        .into_iter()
        .find(|sample| is_wanted(&**sample));
    let variant = sample.unwrap_or_else(|| Box::new(DynamicEnum::new(names[index], ())));
    switch_variant(value, &*variant)
}

/// Fields of one name keep their value.
fn switch_variant(value: &mut dyn Enum, variant: &dyn PartialReflect) -> bool {
    let before = value.to_dynamic_enum();
    let is_switched = value.try_apply(variant).is_ok();
    for old in before.iter_fields() {
        if let Some(new) = old.name().and_then(|name| value.field_mut(name)) {
            _ = new.try_apply(old.value());
        }
    }
    is_switched
}

/// The picker holds colours up to white, so the brightness is a number beside it.
fn edit_color(ui: &mut Ui, color: &mut Color) -> bool {
    let linear = color.to_linear();
    let mut brightness = linear.to_vec3().max_element().max(1.0);
    let mut channels = (linear.to_vec3() / brightness)
        .extend(linear.alpha)
        .to_array();
    let is_changed = ui
        .color_edit_button_rgba_unmultiplied(&mut channels)
        .changed()
        | ui.add(
            DragValue::new(&mut brightness)
                .range(1.0..=1e4)
                .speed(0.05)
                .prefix("×"),
        )
        .changed();
    if is_changed {
        *color = LinearRgba::from_vec4(Vec4::from(channels) * Vec3::splat(brightness).extend(1.0))
            .into();
    }
    is_changed
}

/// Among those that have been loaded from files.
fn choose_asset<A: Asset>(ui: &mut Ui, handle: &mut Handle<A>, world: &World) -> bool {
    let server = world.resource::<AssetServer>();
    let name = handle
        .path()
        .map_or("(no file)".into(), ToString::to_string);
    let before = handle.id();
    ComboBox::from_id_salt("asset")
        .selected_text(name)
        .show_ui(ui, |ui| {
            let ids = world.resource::<Assets<A>>().ids();
            let files = ids.filter_map(|id| server.get_id_handle(id));
            let named = files.filter_map(|file| {
                let path = (file.path()).filter(|path| path.source().as_str() != Some("embedded"));
                Some((path?.to_string(), file))
            });
            let named = Vec::from_iter(named);
            if named.is_empty() {
                ui.label("The game has loaded no such file");
            }
            for (name, file) in named {
                ui.selectable_value(handle, file, name);
            }
        });
    handle.id() != before
}

#[cfg(test)]
mod tests {
    use bevy::reflect::{TypeInfo, enums::VariantInfo};

    use super::{super::catalog::effects, *};

    /// The variants with fields, anywhere in a type, that have no starting value.
    fn lacking(info: &TypeInfo) -> Vec<String> {
        let is_leaf = info.is::<Color>() || info.type_path().starts_with("bevy_asset");
        let within = |infos: &mut dyn Iterator<Item = Option<&TypeInfo>>| {
            infos.flatten().flat_map(lacking).collect::<Vec<_>>()
        };
        match info {
            TypeInfo::Struct(info) => within(&mut info.iter().map(|field| field.type_info())),
            TypeInfo::TupleStruct(info) => within(&mut info.iter().map(|field| field.type_info())),
            TypeInfo::Array(info) => within(&mut [info.item_info()].into_iter()),
            TypeInfo::Enum(variants) if !is_leaf => (variants.iter())
                .filter(|variant| !matches!(variant, VariantInfo::Unit(_)))
                .map(|variant| variants.variant_path(variant.name()))
                .filter(|path| {
                    let samples = starting_variants();
                    !samples.iter().any(|sample| {
                        sample.reflect_ref().as_enum().unwrap().variant_path() == *path
                    })
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    #[test]
    fn a_new_variant_keeps_the_fields_of_the_same_name() {
        use crate::prelude::FogShape;
        let mut shape = FogShape::Exponential { visibility: 37.0 };
        assert!(switch_variant(
            &mut shape,
            &FogShape::ExponentialSquared { visibility: 200.0 }
        ));
        assert_eq!(shape, FogShape::ExponentialSquared { visibility: 37.0 });
    }

    #[test]
    fn every_variant_can_be_chosen() {
        for effect in effects() {
            assert_eq!(
                lacking((effect.default)().get_represented_type_info().unwrap()),
                [""; 0]
            );
        }
        assert_eq!(
            lacking(<Option<bool> as bevy::reflect::Typed>::type_info()).len(),
            1
        );
    }
}
