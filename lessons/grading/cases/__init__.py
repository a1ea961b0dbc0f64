"""These are the inputs on which each lesson's exercises are marked, with their hints."""
