"""Finds the pixels that two pictures share, or that one picture holds twice.

`pairs.match` takes two `Exhibit`s. Keypoints, runs of lanes, blocks and columns propose poses;
`alignment` refines them; `evidence`, `shapes`, `patches` and `colours` measure the agreement; and a
`Profile` says what is proof. `shortlist` picks the pairs worth matching among many. For a known
region, `sliding` with `windows`, and `templates`, search other pictures densely.
"""
