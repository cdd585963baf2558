"""The HTTPS side: AdmissionReview, Flask and gunicorn."""
