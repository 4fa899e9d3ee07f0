//! Hands out squares of the layers of an array texture.
//!
//! Each side is a power of two, and each corner a multiple of it. So no mip level of a square mixes
//! it with its neighbours, until it is a single texel.

use bevy::prelude::*;

use crate::assembly::Square;

/// A buddy allocator.
pub(super) struct Squares {
    side: u32,
    most_layers: u32,
    layers: u32,
    /// The unused squares, by the logarithm of their side.
    free: Vec<Vec<Square>>,
}

impl Squares {
    pub fn new(side: u32, most_layers: u32) -> Self {
        Self {
            side,
            most_layers,
            layers: 0,
            free: vec![Vec::new(); side.ilog2() as usize + 1],
        }
    }

    /// The width, the height and the layers of the texture. It only grows, and by doubling, which keeps
    /// the copies into new textures in proportion to the number of squares.
    pub fn size(&self) -> UVec3 {
        uvec3(self.side, self.side, self.layers.next_power_of_two())
    }

    /// `None` if there is no room.
    pub fn take(&mut self, side: u32) -> Option<Square> {
        if let Some(square) = self.free.get_mut(side.ilog2() as usize)?.pop() {
            return Some(square);
        } else if side < self.side {
            let [first, others @ ..] = quarters(self.take(2 * side)?);
            self.free[side.ilog2() as usize].extend(others);
            return Some(first);
        } else if self.layers == self.most_layers {
            return None;
        }
        self.layers += 1;
        Some(Square {
            layer: self.layers - 1,
            corner: UVec2::ZERO,
            side,
        })
    }

    pub fn give_back(&mut self, square: Square) {
        let parent = Square {
            corner: square.corner / (2 * square.side) * (2 * square.side),
            side: 2 * square.side,
            ..square
        };
        let (free, family) = (
            &mut self.free[square.side.ilog2() as usize],
            quarters(parent),
        );
        free.push(square);
        if family.iter().all(|quarter| free.contains(quarter)) {
            free.retain(|other| !family.contains(other));
            self.give_back(parent);
        }
    }
}

fn quarters(square: Square) -> [Square; 4] {
    let side = square.side / 2;
    [UVec2::ZERO, UVec2::X, UVec2::Y, UVec2::ONE].map(|cell| Square {
        corner: square.corner + cell * side,
        side,
        ..square
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squares_never_overlap_and_all_room_comes_back() {
        let mut random = fastrand::Rng::with_seed(17);
        let (mut squares, mut taken) = (Squares::new(64, 3), Vec::<Square>::new());
        for _ in 0..3000 {
            if random.u8(..5) < 2 && !taken.is_empty() {
                squares.give_back(taken.swap_remove(random.usize(..taken.len())));
            } else if let Some(new) = squares.take(1 << random.u32(..7)) {
                assert!(new.layer < 3 && new.corner % new.side == UVec2::ZERO);
                assert!(new.texels().max.max_element() <= 64);
                let mut near = taken.iter().filter(|old| old.layer == new.layer);
                assert!(near.all(|old| old.texels().intersect(new.texels()).is_empty()));
                taken.push(new);
            }
        }
        taken
            .into_iter()
            .for_each(|square| squares.give_back(square));
        assert_eq!(std::iter::from_fn(|| squares.take(64)).count(), 3);
    }
}
