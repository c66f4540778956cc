"""Turns TensorFlow's functions and SavedModels into graphs. Nothing else imports TensorFlow."""
