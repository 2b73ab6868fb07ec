"""The face-matching study: making its stimuli, running it in a browser, and analysing the answers.

References: "The Influence of the Other-Race Effect on Susceptibility to Face Morphing Attacks".
"""
