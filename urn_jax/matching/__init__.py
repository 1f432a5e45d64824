"""Finds the pixels that two pictures share, or that one picture holds twice.

`pairs.match` takes two `Exhibit`s. Keypoints, runs of lanes and blocks propose poses; `alignment`
refines them; `evidence`, `shapes` and `patches` measure the agreement; and a `Profile` says what
is proof. `shortlist` picks the pairs worth matching among many.
"""
